import java.util.function.IntSupplier;

/**
 * Names kinds: spins in methods whose names need care.
 * Names inlined: spins in two inlined methods, three to one, beside a third that hardly runs but
 * has the only calls.
 */
public class Names {
	static int sink, spins = 20000;

	static class Box implements java.util.function.Supplier<String> {
		// The compiler adds a bridge, which differs only in its result.
		public String get() { return spin() == 0 ? "" : "x"; }
	}

	static int spin() {
		int sum = 1;
		for (int i = 0; i < spins; i++)
			sum = sum * 31 + (i ^ sum >>> 3);
		return sum;
	}

	static int add(int a) { return spin() + a; }
	static int add(String[] a, long[][] b) { return spin() + 1; }
	static int when(java.util.Date date) { return spin() + 1; }
	static int when(java.sql.Date date) { return spin() + 1; }
	static int \u00e9t\u00e9\ud835\udc00() { return spin() + 1; }

	static void kinds() {
		java.util.function.Supplier<?> box = new Box();
		IntSupplier lambda = () -> spin() + 1;

		sink += add(1) + add(null, null) + when((java.util.Date) null);
		sink += when((java.sql.Date) null) + \u00e9t\u00e9\ud835\udc00();
		sink += lambda.getAsInt() + box.get().hashCode();
	}

	static int major(int sum) {
		for (int i = 0; i < 3 * spins; i++) sum = sum * 31 + (i ^ sum >>> 3); // major
		return sum;
	}

	static int minor(int sum) {
		for (int i = 0; i < spins; i++) sum = sum * 31 + (i ^ sum >>> 3);
		return sum;
	}

	static void called() { sink++; }
	static void rare() { called(); called(); }

	static void inlined() {
		for (int i = 0; i < 4; i++) {
			rare();
			sink = minor(major(sink));
			rare();
		}
	}

	public static void main(String[] arguments) {
		boolean kinds = arguments[0].equals("kinds");
		int warm = spins;

		// Short rounds, so that inlined() is compiled before any sample is taken.
		spins = 20;
		for (int i = 0; !kinds && i < 30000; i++)
			inlined();
		spins = warm;
		System.out.println("ready");
		for (;;) {
			if (kinds)
				kinds();
			else
				inlined();
		}
	}
}
