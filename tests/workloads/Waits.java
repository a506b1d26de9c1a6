import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait for ever, each named after what it waits on. */
public class Waits {
    interface Wait {
        void run() throws InterruptedException;
    }

    static void start(String name, Wait wait) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                wait.run();
            } catch (InterruptedException unused) {
            }
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.sleep(1);
    }

    public static void main(String[] args) throws Exception {
        Object held = new Object(), idle = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch latch = new CountDownLatch(1);
        LinkedBlockingQueue<Object> work = new LinkedBlockingQueue<>();

        lock.lock();
        synchronized (held) {
            start("monitor", () -> { synchronized (held) { held.notify(); } });
            start("wait", () -> { synchronized (idle) { idle.wait(); } });
            start("sleep", () -> Thread.sleep(1000000));
            start("reentrant", lock::lock);
            start("latch", latch::await);
            start("pool", work::take);
            System.out.println("ready");
            System.in.read();
            System.exit(0);
        }
    }
}
