import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Waits [DEPTH]: three threads block for good, each in its own way, and two take turns at a
 * monitor. With a depth, the main thread then spins that many calls deep.
 */
public class Waits {
	static final Object held = new Object(), shared = new Object();
	static final ReentrantLock lock = new ReentrantLock();
	static long sink;

	static void stuckAtMonitor() { synchronized (held) { sink++; } }
	static void stuckAtLock() { lock.lock(); }

	static void idle() {
		try {
			new LinkedBlockingQueue<Object>().take();
		} catch (InterruptedException e) {
		}
	}

	static void sleep(long milliseconds) {
		try {
			Thread.sleep(milliseconds);
		} catch (InterruptedException e) {
		}
	}

	static void contend() {
		for (;; sleep(1))
			synchronized (shared) { sleep(10); }
	}

	static void spin() {
		for (;;)
			sink++;
	}

	static void descend(int depth) {
		if (depth > 1)
			descend(depth - 1);
		else
			spin();
	}

	static void start(String name, Runnable work) {
		Thread thread = new Thread(work, name);

		thread.start();
		while (thread.getState() == Thread.State.RUNNABLE)
			sleep(1);
	}

	public static void main(String[] words) {
		lock.lock();
		synchronized (held) {
			start("monitor", Waits::stuckAtMonitor);
			start("lock", Waits::stuckAtLock);
			start("idle", Waits::idle);
			start("contend", Waits::contend);
			start("contend", Waits::contend);
			System.out.println("ready");
			if (words.length > 0)
				descend(Integer.parseInt(words[0]));
			sleep(60000);
		}
	}
}
