"""What the parts of the benchmark share: its settings, its tables, and starting profilers."""

import contextlib
import os
import pty
import select
import subprocess
import sys
import termios
import time

from measure import running

KTOP, ENGINE = sys.argv[1:3]
ROUNDS = int(os.environ.get("ROUNDS", 3))
RECORDED = int(os.environ.get("RECORDED", 60))
RATE = 4000
WARM_UP, WINDOW, IDLE = 3, 4, 10
STACKS = {"flat": [], "fp": ["--call-graph=fp"], "dwarf": ["--call-graph=dwarf,8192"]}
LIVE = {"ktop": [KTOP, "--batch"], "perf top": ["stdbuf", "-oL", "perf", "top", "--stdio"],
        "libunwind": [KTOP, "--batch", "--unwinder=libunwind"]}


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def work_rate(load, seconds):
    if not load.work:
        time.sleep(seconds)
        return None
    work, start = load.work(), time.monotonic()
    time.sleep(seconds)
    return (load.work() - work) / (time.monotonic() - start)


def profiler(tool, *flags, stdout=subprocess.DEVNULL):
    # perf top reads keys, and spins if its input is at an end.
    return running([*LIVE[tool], "-d", 2, *flags], stdin=subprocess.PIPE, stdout=stdout,
                   stderr=subprocess.DEVNULL)


@contextlib.contextmanager
def on_a_terminal(argv):
    """Yields the process, and the terminal's other end."""
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    with running(argv, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        yield process, master
    os.close(master)
    os.close(terminal)


def time_to_name(argv, name):
    start, seen = time.monotonic(), b""
    with on_a_terminal(argv) as (_, master):
        while name not in seen:
            if time.monotonic() > start + 30:
                sys.exit(f"{argv[0]} never showed {name}")
            if select.select([master], [], [], 1)[0]:
                seen = seen[-100:] + os.read(master, 65536)
        return time.monotonic() - start


def bytes_within(master, seconds):
    end, count = time.monotonic() + seconds, 0
    while select.select([master], [], [], max(end - time.monotonic(), 0))[0]:
        count += len(os.read(master, 65536))
    return count
