"""Reads the clock 30 frames deep. Prints, for each second, the gaps above 1 µs in nanoseconds."""

import time


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
        return
    while True:
        gaps, last = [], time.monotonic_ns()
        end = last + 10**9
        while last < end:
            now = time.monotonic_ns()
            if now - last > 1000:
                gaps.append(now - last)
            last = now
        print(*gaps, flush=True)


descend(28)
