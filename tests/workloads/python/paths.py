"""paths.py [DEPTH [SPINS [ROUNDS]]]: main() calls one of eight paths, at random, every 10 µs or so.

Path P is the functions pP_0, pP_1 and so on, and only the last of them does any work. Every ROUNDS
thousand calls, all are compiled anew, so that other paths' code gets the same addresses.
"""

import itertools
import random
import sys

PATHS = 8


def make_path(path: int, depth: int, spins: int) -> str:
    calls = "".join(f"def p{path}_{step}():\n    p{path}_{step + 1}()\n"
                    for step in range(depth - 1))
    return calls + f"def p{path}_{depth - 1}():\n    for _ in range({spins}):\n        pass\n"


def compile_paths(chance: random.Random, depth: int, spins: int) -> list:
    for path in chance.sample(range(PATHS), PATHS):
        exec(make_path(path, depth, spins), globals())
    return chance.choices([globals()[f"p{path}_0"] for path in range(PATHS)], k=1009)


def main(depth: int = 8, spins: int = 500, rounds: int = 0) -> None:
    chance = random.Random(1)
    order = compile_paths(chance, depth, spins)
    print("ready", flush=True)
    for done in itertools.count(1):
        for start in order:
            start()
        if rounds and not done % rounds:
            order = compile_paths(chance, depth, spins)


main(*map(int, sys.argv[1:]))
