package shop;

/** Spends its time in one loop of total(). */
public class Cart {
	static volatile long sink;

	static long total(int count) {
		long result = 0;
		for (int i = 0; i < count; i++) result += result * 31 ^ i; // hot
		return result;
	} // end

	static void unused() {}

	public static void main(String[] arguments) {
		for (int i = 0; i < 20000; i++)
			sink = total(10);
		System.out.println("ready");
		for (;;)
			sink = total(100000);
	}
}
