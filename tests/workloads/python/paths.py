"""paths.py [DEPTH [SPINS]]: main() calls one of eight paths, at random, every 10 µs or so.

Path P is the functions pP_0, pP_1 and so on, and only the last of them does any work.
"""

import random
import sys

PATHS = 8


def make_path(path: int, depth: int, spins: int) -> str:
    calls = "".join(f"def p{path}_{step}():\n    p{path}_{step + 1}()\n"
                    for step in range(depth - 1))
    return calls + f"def p{path}_{depth - 1}():\n    for _ in range({spins}):\n        pass\n"


def main(depth: int = 8, spins: int = 500) -> None:
    for path in range(PATHS):
        exec(make_path(path, depth, spins), globals())
    order = random.Random(1).choices([globals()[f"p{path}_0"] for path in range(PATHS)], k=1009)
    print("ready", flush=True)
    while True:
        for start in order:
            start()


main(*map(int, sys.argv[1:]))
