import java.util.ArrayList;

/** Fills most of its heap with live objects, so that the collector runs nearly all the time. */
public class FullHeap {
    static final ArrayList<long[]> cache = new ArrayList<>(1_000_000);
    static volatile byte[] response;

    static void render() {
        response = new byte[1 << 20];
    }

    public static void main(String[] arguments) {
        try {
            while (true)
                cache.add(new long[8]);
        } catch (OutOfMemoryError full) {
            for (int i = 0; i < 40_000; i++)
                cache.remove(cache.size() - 1);
        }
        System.out.println("ready");
        while (true)
            render();
    }
}
