"""What the screen costs."""

import os

import loads
from common import IDLE, KTOP, bytes_within, on_a_terminal, row, table
from measure import cpu_seconds, running, wake_ups


def idle_cost(argv, keys=b""):
    with on_a_terminal(argv) as (process, master):
        bytes_within(master, 6)
        os.write(master, keys)
        bytes_within(master, 1)
        cpu, sleeps = cpu_seconds(process.pid), wake_ups(process.pid)
        written = bytes_within(master, IDLE)
        return (f"{1e3 * (cpu_seconds(process.pid) - cpu) / IDLE:.2f}",
                f"{(wake_ups(process.pid) - sleeps) / IDLE:.1f}", f"{written / IDLE:.0f}")


def idle():
    table("A screen that is left alone, a second", "Screen", "ms of CPU", "Wake-ups",
          "Bytes to the terminal")
    with running(["sleep", "1h"]) as sleeper:
        row("the target sleeps", *idle_cost([KTOP, "-p", sleeper.pid]))
        row("the same in `perf top`", *idle_cost(["perf", "top", "-p", sleeper.pid]))
    with loads.maze() as load:
        row("the target is busy", *idle_cost([KTOP, *load.target]))
        row("the same, frozen", *idle_cost([KTOP, *load.target], b"f"))
    with loads.redis() as load:
        row("the target is redis", *idle_cost([KTOP, *load.target]))
    row("the command has ended", *idle_cost([KTOP, "true"]))
