"""sampled.py SCENE: what each kind of event should find in a script.

Where a scene has two parts, the second starts once the file `go` is in the working directory.
"""

import mmap
import os
import sys
import threading
import time
from collections.abc import Callable

MEASURED_SECONDS = 0.3
PAGES = 3000


def start(function: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


def warm_up() -> None:
    while not os.path.exists("go"):
        for _ in range(20000):
            pass


def measured() -> None:
    end = time.thread_time() + MEASURED_SECONDS
    while time.thread_time() < end:
        for _ in range(20000):
            pass


def both_parts() -> None:
    warm_up()
    measured()


def family() -> None:
    """Four threads run measured(): two that start at once, a child process, and a late one."""
    child = os.fork()
    early = start(both_parts) if child else None
    both_parts()
    if early:
        start(measured).join()
        early.join()
        os.waitpid(child, 0)


def touch(pages: mmap.mmap) -> None:
    for offset in range(0, len(pages), mmap.PAGESIZE):
        pages[offset] = 1


def map_pages(count: int) -> mmap.mmap:
    pages = mmap.mmap(-1, count * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    return pages


def faults() -> None:
    """Takes PAGES faults in touch(), and a few in others."""
    while not os.path.exists("go"):
        map_pages(1)[0] = 1
        time.sleep(0.01)
    touch(map_pages(PAGES))
    print("done", flush=True)
    os._exit(0)


def stuck() -> None:
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


def nap() -> None:
    while True:
        time.sleep(0.01)


def contend() -> None:
    while True:
        pass


def waits() -> None:
    """One thread never wakes, one naps, and two take turns with the GIL."""
    for function in stuck, nap, contend:
        start(function)
    contend()


print("ready", flush=True)
globals()[sys.argv[1]]()
