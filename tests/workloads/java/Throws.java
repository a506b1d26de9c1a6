/** Throws one exception through two frames, over and over. */
public class Throws {
	static final RuntimeException failure = new IllegalStateException();

	static void fail() { throw failure; }
	static void pass() { fail(); }

	static void rescue() {
		try {
			pass();
		} catch (IllegalStateException expected) {
		}
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 20000; i++)
			rescue();
		System.out.println("ready");
		for (;;)
			rescue();
	}
}
