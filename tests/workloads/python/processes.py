"""processes.py SCENE: what the driver must get right for any language, played by Python."""

import os
import sys
import time
from typing import Iterator

WORKERS = 300
NESTING = 150


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def nest(depth: int) -> Iterator[None]:
    """Each level is a call from C, so the native stack outgrows a small dump."""
    if depth:
        list(nest(depth - 1))
    else:
        spin(0.01)
    yield None


def deep() -> None:
    while True:
        list(nest(NESTING))


def serve_one() -> None:
    """Only children run this, and each is gone long before the next drain."""
    spin(0.003)


def brief_children() -> None:
    while True:
        if os.fork() == 0:
            serve_one()
            os._exit(0)
        os.wait()


def worker() -> None:
    spin(0.002)
    sys.stdin.read(1)
    os._exit(0)


def many_workers() -> None:
    os.read(0, 1)
    for _ in range(WORKERS):
        if os.fork() == 0:
            worker()
    spin(1000)


def in_kernel() -> None:
    zeroes = os.open("/dev/zero", os.O_RDONLY)
    buffer = bytearray(64 << 20)
    while True:
        os.readv(zeroes, [buffer])


def then_perl() -> None:
    spin(0.2)
    os.read(0, 1)
    spin(0.2)
    os.execv(sys.argv[2], ["perl", "-e", "sub in_perl { 1 while 1 } in_perl()"])


print("ready", flush=True)
globals()[sys.argv[1]]()
