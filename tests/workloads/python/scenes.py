"""scenes.py SCENE...: plays the scenes in turn, for ever. The stacks of each are known.

It runs on Python 3.8. A comment that starts with "hot" marks a line that a test looks for.
"""

from __future__ import annotations

import asyncio
import ctypes
import gc
import importlib
import os
import sys
import threading
import zlib
from typing import Any, Callable, Generator, Iterator

NOISE = os.urandom(20000)


def spin(turns: int = 2000) -> None:
    for _ in range(turns):
        pass


class Cart:
    def __init__(self) -> None:
        spin(200)

    def total(self) -> None:
        for _ in range(30000): pass  # hot in total  # noqa: E701


def größe() -> None:
    合計()


def 合計() -> None:
    𠮷()


def 𠮷() -> None:
    spin(30000)


def names() -> None:
    for _ in range(200):
        Cart()
    Cart().total()
    größe()


def sort_key(item: int) -> int:
    spin(20)
    return -item


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left: int, right: int) -> int:
    spin(500)
    return 0


def callbacks() -> None:
    sorted(range(2000), key=sort_key)
    ctypes.CDLL(None).qsort((ctypes.c_int * 64)(), 64, 4, compare)


def extensions() -> None:
    zlib.compress(NOISE * 4)
    gc.collect()


def inner_generator() -> Iterator[None]:
    while True:
        spin(20)
        try:
            yield
        except KeyError:
            spin(20)


def outer_generator() -> Generator[None, None, None]:
    yield from inner_generator()


def resume(generator: Any) -> None:
    for _ in range(1000):
        next(generator)


def throw(generator: Any) -> None:
    for _ in range(1000):
        generator.throw(KeyError)


def generators() -> None:
    generator = outer_generator()
    resume(generator)
    throw(generator)
    generator.close()


async def fetch() -> None:
    await asyncio.sleep(0)
    spin()


async def handle() -> None:
    for _ in range(10):
        await fetch()


async def serve() -> None:
    await asyncio.gather(*(handle() for _ in range(8)))


def coroutines() -> None:
    asyncio.run(serve())


def left() -> None:
    spin_left()


def spin_left() -> None:
    for _ in range(20000): pass  # hot in spin_left  # noqa: E701


def right() -> None:
    spin_right()


def spin_right() -> None:
    for _ in range(20000): pass  # hot in spin_right  # noqa: E701


def threads() -> None:
    """Each new thread gets the stack, and so the id, of one that has ended."""
    started = [threading.Thread(target=target) for target in (left, right, right, left)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def crowd() -> None:
    """Puts the main thread at the end of a long list."""
    while threading.active_count() < 300:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    spin(50000)


def make_caller(number: int) -> Callable[[], None]:
    """caller_N calls made_N, a new function each time, whose loop is line N + 2 of file_N."""
    source = f"def made_{number}():\n" + "\n" * number + "    for _ in range(5000): pass\n"
    scope: dict[str, Any] = {"source": source}
    exec(f"def caller_{number}():\n"
         f"    scope = {{}}\n"
         f"    exec(compile(source, 'file_' + str({number}), 'exec'), scope)\n"
         f"    scope.pop('made_{number}')()\n", scope)
    return scope[f"caller_{number}"]


CALLERS = [make_caller(number) for number in range(7)]


def fresh_code() -> None:
    for caller in CALLERS * 3:
        caller()


def in_child() -> None:
    spin(1000000)


def forks() -> None:
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    else:
        spin(30000)


def deep() -> None:
    descend(150)


def too_deep() -> None:
    descend(900)


SUBINTERPRETERS: list[Any] = []


def run_subinterpreter(source: str = "in_subinterpreter()") -> None:
    module = importlib.import_module(
        "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    if not SUBINTERPRETERS:
        SUBINTERPRETERS.extend([module.create(), module.create()])  # the newest stays idle
        module.run_string(SUBINTERPRETERS[0], "def in_subinterpreter():\n"
                                              "    for _ in range(50000): pass")
    module.run_string(SUBINTERPRETERS[0], source)


def subinterpreter() -> None:
    run_subinterpreter()
    spin(20000)


def borrower() -> None:
    run_subinterpreter("for _ in range(100): in_subinterpreter()")


def lent_subinterpreter() -> None:
    """One thread makes it, and another runs it."""
    run_subinterpreter()
    thread = threading.Thread(target=borrower)
    thread.start()
    thread.join()


def main(scenes: list[Callable[[], None]]) -> None:
    for scene in scenes:
        scene()
    print("ready", flush=True)
    while True:
        for scene in scenes:
            scene()


main([globals()[name] for name in sys.argv[1:]])
