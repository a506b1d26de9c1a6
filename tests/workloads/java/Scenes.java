import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;

/**
 * Scenes LIBRARY: reaches spin() in many ways, beneath a frame that has been deoptimized. It needs
 * -Xbatch, and spin() and play() must not be inlined.
 */
public class Scenes {
	static class Shape {
		int sides() { return 3; }
	}

	static class Square extends Shape {
		int sides() { return 4; }
	}

	static class Built {
		Built(int spins) { spin(spins); }
	}

	static final byte[] from = new byte[1 << 17], to = new byte[1 << 17];
	static Shape shape = new Shape();
	static MethodHandle handle;
	static Method method;
	static volatile int sink;
	static Object kept;

	static native void throughNative(int spins);

	static void spin(int spins) {
		for (int i = 0; i < spins; i++)
			sink = sink * 31 + i;
	}

	static void inner(int spins) { spin(spins); }
	static void outer(int spins) { inner(spins); } // calls inner
	static void calledBack(int spins) { spin(spins); }
	static void byHandle(int spins) { spin(spins); }
	static void byReflection(int spins) { spin(spins); }
	static synchronized void locked(int spins) { spin(spins); }
	static void copy(int spins) { System.arraycopy(from, 0, to, 0, Math.min(spins * 99, to.length)); }
	static void allocate(int spins) { kept = new int[2][spins * 9]; }
	static void fail() { throw new IllegalStateException(); }

	static void rescue(int spins) {
		try {
			fail();
		} catch (IllegalStateException expected) {
			spin(spins);
		}
	}

	static void round(int spins) throws Throwable {
		outer(spins);
		throughNative(spins);
		handle.invokeExact(spins);
		method.invoke(null, spins);
		locked(spins);
		new Built(spins);
		rescue(spins);
		copy(spins);
		allocate(spins);
	}

	static void play(boolean forEver) throws Throwable {
		if (!forEver)
			return;
		// The caller was compiled for a world with one kind of shape.
		shape = (Shape) Class.forName("Scenes$Square").getDeclaredConstructor().newInstance();
		for (int i = 0; i < 6000; i++)
			round(2);
		System.out.println("ready");
		for (;;)
			round(1000);
	}

	static int deoptimized(boolean forEver) throws Throwable {
		int sides = shape.sides();

		play(forEver); // calls play
		return sides + shape.sides();
	}

	public static void main(String[] arguments) throws Throwable {
		System.load(arguments[0]);
		handle = MethodHandles.lookup().findStatic(Scenes.class, "byHandle",
			MethodType.methodType(void.class, int.class));
		method = Scenes.class.getDeclaredMethod("byReflection", int.class);
		for (int i = 0; i < 20000; i++)
			sink = deoptimized(false);
		deoptimized(true);
	}
}
