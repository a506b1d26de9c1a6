/** Runs hotLoop(), called by outerLoop(), until there is a byte on standard input. */
public class Hot {
	static volatile int sink;

	static int hotLoop(int count) {
		int sum = 0;
		for (int i = 0; i < count; i++)
			sum = sum * 31 + (i ^ sum >>> 3);
		return sum;
	}

	static void outerLoop(int calls, int count) {
		for (int i = 0; i < calls; i++)
			sink = hotLoop(count);
	}

	public static void main(String[] arguments) throws java.io.IOException {
		for (int i = 0; i < 20000; i++)
			outerLoop(10, 10);
		System.out.println("ready");
		while (System.in.available() == 0)
			outerLoop(10, 100000);
	}
}
