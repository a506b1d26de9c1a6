/** Virtual threads that yield in the middle of their paths. It needs JDK 21 to run, not to compile. */
public class Virtual {
	static volatile int sink;

	static void spin() {
		for (int i = 0; i < 5000; i++)
			sink += i;
	}

	static void p0_2() { spin(); Thread.yield(); spin(); }
	static void p0_1() { p0_2(); spin(); }
	static void p0_0() { p0_1(); spin(); }
	static void p1_2() { spin(); Thread.yield(); spin(); }
	static void p1_1() { p1_2(); spin(); }
	static void p1_0() { p1_1(); spin(); }

	static void work(int path) {
		for (;;)
			if (path == 0)
				p0_0();
			else
				p1_0();
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; i < 4; i++) {
			int path = i % 2;
			Thread.class.getMethod("startVirtualThread", Runnable.class)
				.invoke(null, (Runnable) () -> work(path));
		}
		System.out.println("ready");
		Thread.currentThread().join();
	}
}
