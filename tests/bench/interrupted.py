"""interrupted.c in Python, 30 frames deep."""

import resource
import time

WINDOW, LEAST_GAP = 20_000_000, 1000


def preemptions():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw


def time_window():
    preempted = preemptions()
    began = last = time.monotonic_ns()
    ran = lost = 0
    while ran < WINDOW:
        gap = time.monotonic_ns() - last
        last += gap
        if gap >= LEAST_GAP:
            before, preempted = preempted, preemptions()
            gap *= preempted == before
            lost += gap
            last = time.monotonic_ns()
        ran += gap
    print(began, ran, lost, flush=True)


def descend(depth):
    while not depth:
        time_window()
    descend(depth - 1)


descend(27)
