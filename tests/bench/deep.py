"""deep.py COUNTER: works 30 frames deep, and counts its rounds in that file."""

import itertools
import os
import sys


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
        return
    counter = os.open(sys.argv[1], os.O_WRONLY)
    for rounds in itertools.count():
        for _ in range(20000):
            pass
        os.pwrite(counter, rounds.to_bytes(8, sys.byteorder), 0)


descend(28)
