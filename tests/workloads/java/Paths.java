import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Paths [churn|keep]: main() calls one of eight paths, at random, every few microseconds. Path P is
 * the methods pP_0, pP_1 and so on. All but the first are in a renamed copy of the class Tail.
 *
 * With "churn" the copies are replaced without end, so that the JVM deoptimizes, unloads, and gives
 * the same addresses to methods of other paths. With "keep" the old copies stay loaded, so that
 * only their code is freed.
 */
public class Paths {
	public abstract static class Step {
		public abstract int run(int spins);
	}

	public static class Tail extends Step {
		static final int[] from = new int[64], to = new int[64];

		public int run(int spins) { return pX_1(spins) + 1; }
		static int pX_1(int spins) { return pX_2(spins, 1, 2, 3, 4, 5, 6, 7, 8) + 1; }

		// Some of these go on the stack.
		static int pX_2(int spins, long a, long b, long c, long d, long e, long f, long g, long h) {
			System.arraycopy(from, 0, to, 0, spins & 63);
			return pX_3(spins) + (int) (a + b + c + d + e + f + g + h);
		}

		static synchronized int pX_3(int spins) { return pX_4(spins) + 1; }

		static int pX_4(int spins) {
			int sum = spins;
			for (int i = 0; i < spins; i++)
				sum = sum * 31 + (i ^ sum >>> 3);
			// Compiled code leaves out a branch that has not been taken yet.
			return spins == RARE_SPINS ? -sum : sum;
		}
	}

	static class Loader extends ClassLoader {
		Step copy(String tail, int path) throws Exception {
			byte[] bytes = tail.replace("pX_", "p" + path + "_")
				.getBytes(StandardCharsets.ISO_8859_1);
			return (Step) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
		}
	}

	static final int RARE_SPINS = 77;
	static final Step[] steps = new Step[8];
	static int sink;

	static int p0_0(int spins) { return steps[0].run(spins) + 1; }
	static int p1_0(int spins) { return steps[1].run(spins) + 1; }
	static int p2_0(int spins) { return steps[2].run(spins) + 1; }
	static int p3_0(int spins) { return steps[3].run(spins) + 1; }
	static int p4_0(int spins) { return steps[4].run(spins) + 1; }
	static int p5_0(int spins) { return steps[5].run(spins) + 1; }
	static int p6_0(int spins) { return steps[6].run(spins) + 1; }
	static int p7_0(int spins) { return steps[7].run(spins) + 1; }

	static int call(int path, int spins) {
		switch (path) {
		case 0: return p0_0(spins);
		case 1: return p1_0(spins);
		case 2: return p2_0(spins);
		case 3: return p3_0(spins);
		case 4: return p4_0(spins);
		case 5: return p5_0(spins);
		case 6: return p6_0(spins);
		default: return p7_0(spins);
		}
	}

	public static void main(String[] arguments) throws Exception {
		Random random = new Random(1);
		List<Step> kept = new ArrayList<>();
		String tail;

		try (InputStream in = Paths.class.getResourceAsStream("Paths$Tail.class")) {
			tail = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
		}
		for (int path = 0; path < steps.length; path++)
			steps[path] = new Loader().copy(tail, path);
		System.out.println("ready");
		for (int round = 1;; round++) {
			for (int i = 0; i < 20000; i++)
				sink += call(random.nextInt(steps.length), random.nextInt(4) * 40);
			if (arguments.length == 0)
				continue;
			int path = random.nextInt(steps.length);
			sink += call(path, RARE_SPINS);
			if (arguments[0].equals("keep"))
				kept.add(steps[path]);
			steps[path] = new Loader().copy(tail, path);
			if (round % 64 == 0)
				System.gc();
		}
	}
}
