/* The native method of java/Scenes.java. It does some work, and then calls back into Java. */
#include <jni.h>

static __attribute__((noinline)) void native_work(int spins)
{
	for (volatile int i = 0; i < 4 * spins; i++)
		;
}

JNIEXPORT void Java_Scenes_throughNative(JNIEnv *env, jclass scenes, jint spins)
{
	static jmethodID callback;

	if (!callback)
		callback = (*env)->GetStaticMethodID(env, scenes, "calledBack", "(I)V");
	native_work(spins);
	(*env)->CallStaticVoidMethod(env, scenes, callback, spins);
}
