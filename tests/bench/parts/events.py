"""Tracepoints and waits."""

import json
import time

import loads
from common import STACKS, profiler, row, table, work_rate
from loads import BUILD
from measure import cpu_seconds, megabytes


def tracepoints():
    marks = (10, 20, 30, 40)
    table("A tracepoint whose field never repeats", "Flags", "Events", "Shown + lost", "Lost",
          "µs an event", *(f"MB at {mark} s" for mark in marks))
    for flags in (["--sort", "fd"], ["--sort", "offset"], ["--sort", "trace"],
                  ["--sort", "offset", "-d", "1h"]):
        with loads.seeker() as (load, begin, end), open(BUILD / "output", "w") as output, \
                profiler("ktop", "-e", "syscalls:sys_enter_lseek", "--format=json", *load.target,
                         *flags, stdout=output) as process:
            time.sleep(1)
            began, sizes = time.monotonic(), []
            begin()
            for mark in marks:
                time.sleep(began + mark - time.monotonic())
                sizes.append(megabytes(process.pid, "VmRSS"))
            cost = 1e6 * cpu_seconds(process.pid) / load.work()
            end()
            process.wait()
        reports = list(map(json.loads, (BUILD / "output").read_text().splitlines()))
        shown, lost = (sum(report[key] for report in reports) for key in ("samples", "lost"))
        row(f"`{' '.join(flags)}`", str(load.work()), str(shown + lost), str(lost), f"{cost:.2f}",
            *(f"{size:.0f}" for size in sizes))


def switch_cost(load, seconds):
    """The load's own microseconds of CPU for a switch."""
    cpu, work = load.cpu(), load.work()
    time.sleep(seconds)
    return 1e6 * (load.cpu() - cpu) / (load.work() - work)


def waits_once(tool, *flags):
    with loads.switcher(100_000) as load, profiler(tool, *flags, *load.target) as process:
        time.sleep(2)
        cpu = cpu_seconds(process.pid)
        rate = work_rate(load, 2)
        share, size = 100 * (cpu_seconds(process.pid) - cpu) / 2, megabytes(process.pid, "VmHWM")
    with loads.switcher(0) as load:
        alone = switch_cost(load, 0.5)
        with profiler(tool, *flags, *load.target):
            time.sleep(1)
            added = switch_cost(load, 1) - alone
    return f"{rate:,.0f}", f"{share:.1f}", f"{size:.0f}", f"{added:.1f}"


def waits():
    table("Waits: ktop --off-cpu / perf top -e context-switches -c 1", "Stacks",
          "Switches a second", "% of a core", "Peak MB", "µs added to a switch")
    for stacks, flags in STACKS.items():
        ours = waits_once("ktop", "--off-cpu", *flags)
        theirs = waits_once("perf top", "-e", "context-switches", "-c", 1, *flags)
        row(stacks, *map(" / ".join, zip(ours, theirs)))
