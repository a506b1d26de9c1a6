"""The time that a profiler's interrupts take from a program, by a loop that times its own gaps."""

import contextlib
import os
import tempfile
import time
from statistics import median

from loads import BUILD, HERE, Load, built
from measure import running

CPUS = os.sched_getaffinity(0)


class Loop(Load):
    def __init__(self, pid, log):
        super().__init__(None, pid)
        self.log = log

    def loss(self, seconds):
        """Watches for so long."""
        began = time.monotonic()
        time.sleep(seconds)
        return self.loss_since(began)

    def loss_since(self, began):
        """The ms that it has lost of a second, as the median of its windows."""
        self.log.seek(0)
        windows = (map(int, line.split()) for line in self.log.read().split("\n")[:-1])
        return median(1e3 * lost / ran for start, ran, lost in windows if start >= began * 1e9)


@contextlib.contextmanager
def interrupted(argv):
    """Runs a loop on the last CPU, and meanwhile starts all else on the others."""
    before = os.sched_getaffinity(0)
    with tempfile.NamedTemporaryFile("r", dir=BUILD) as log, open(log.name, "w") as output, \
            running(["taskset", "-c", max(CPUS), "nice", "-n", -20, *argv],
                    stdout=output) as process:
        os.sched_setaffinity(0, CPUS - {max(CPUS)} or CPUS)
        try:
            yield Loop(process.pid, log)
        finally:
            os.sched_setaffinity(0, before)


def native(frame_pointers=False):
    flag = f"-f{'no-' * frame_pointers}omit-frame-pointer"
    return [built(f"interrupted{flag}", lambda: HERE / "interrupted.c", "-O2", flag)]


def losses_side_by_side(argv, watchers, settling, seconds):
    """What each watcher(loop), a context, adds to a loop's loss.

    The cost of an interrupt drifts by a tenth within seconds. So each has a copy of the loop, one
    copy has none, and all of those take turns on the same CPU.
    """
    with contextlib.ExitStack() as stack:
        alone, *loops = (stack.enter_context(interrupted(argv)) for _ in range(len(watchers) + 1))
        for watcher, loop in zip(watchers, loops):
            stack.enter_context(watcher(loop))
        time.sleep(settling)
        began = time.monotonic()
        anyway = alone.loss(seconds)
        return [loop.loss_since(began) - anyway for loop in loops]
