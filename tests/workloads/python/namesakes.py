"""Is busy in work(). After a byte of input, a function of that name in another file joins in."""

import select
from typing import Any


def work() -> None:
    for _ in range(100000):
        pass


def main() -> None:
    other: dict[str, Any] = {}
    exec(compile("def work():\n    for _ in range(50000): pass", "other.py", "exec"), other)
    print("ready", flush=True)
    while True:
        work()
        if select.select([0], [], [], 0)[0]:
            other["work"]()


main()
