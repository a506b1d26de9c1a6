"""Takes turns at the functions named as arguments. Each has one kind of work done in C."""

import gc
import math
import re
import sys
import time

TEXT = "one = two, three four; " * 500
WORDS = re.compile(r"(\w+)\s*=\s*(\w+);")
OBJECTS = [[number] for number in range(20000)]


class Point:
    def __init__(self, x: float) -> None:
        self.x = x

    def __add__(self, other: "Point") -> "Point":
        return Point(self.x + other.x)


def basic() -> None:
    table = {}
    for number in range(200):
        table[f"k{number}"] = [(Point(number) + Point(0.5)).x, number ** 3 % 7, len(table)]
    sum(row[1] for row in table.values())


def regex() -> None:
    WORDS.search(TEXT)


def collect() -> None:
    gc.collect()


def builtin() -> None:
    math.fsum(FLOATS)


FLOATS = [1 / number for number in range(1, 20000)]
print("ready", flush=True)
while True:
    for name in sys.argv[1:]:
        end = time.process_time() + 0.01
        while time.process_time() < end:
            globals()[name]()
