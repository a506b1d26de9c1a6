"""Tracepoints, waits and timed calls."""

import contextlib
import json
import signal
import time

import loads
from common import KTOP, STACKS, profiler, row, table, work_rate
from loads import BUILD
from measure import cpu_seconds, megabytes, running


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


def work_cost(load, seconds):
    """The load's own microseconds of CPU for each thing that it counts."""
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
        alone = work_cost(load, 0.5)
        with profiler(tool, *flags, *load.target):
            time.sleep(1)
            added = work_cost(load, 1) - alone
    return f"{rate:,.0f}", f"{share:.1f}", f"{size:.0f}", f"{added:.1f}"


def waits():
    table("Waits: ktop --off-cpu / perf top -e context-switches -c 1", "Stacks",
          "Switches a second", "% of a core", "Peak MB", "µs added to a switch")
    for stacks, flags in STACKS.items():
        ours = waits_once("ktop", "--off-cpu", *flags)
        theirs = waits_once("perf top", "-e", "context-switches", "-c", 1, *flags)
        row(stacks, *map(" / ".join, zip(ours, theirs)))


@contextlib.contextmanager
def caller(rate):
    program = loads.built("caller", lambda: loads.HERE / "caller.c", "-O2", "-g")
    calls = loads.counter_of(BUILD / "caller.count")
    with running([program, BUILD / "caller.count", rate]) as process:
        yield loads.Load(calls, process.pid)


def latency_once(load, argv):
    """The microseconds a call, of the load and of the tool. ktop removes its probes at SIGINT."""
    with running([*argv, *load.target], **loads.QUIET) as process:
        time.sleep(1)
        cpu, calls = cpu_seconds(process.pid), load.work()
        paid = work_cost(load, 1)
        own = 1e6 * (cpu_seconds(process.pid) - cpu) / (load.work() - calls)
        ended_early = process.poll() is not None
        process.send_signal(signal.SIGINT)
        process.wait()
    return None if ended_early else (paid, own)


def latency():
    rates = (4_000, 40_000)
    table("Timing calls, in µs a call: target + tool", "Command",
          *(f"{rate:,} calls a second" for rate in rates))
    ours = [KTOP, "--batch", "-d", 1, "--max-overhead", 0]
    cases = {"ktop --latency syscall:getppid": ours,
             "ktop --latency syscall:getppid --call-graph=none": ours,
             "perf trace -s -e getppid": ["perf"],
             "ktop --latency handle": [*ours, "-x", BUILD / "caller"]}
    cells = {case: [] for case in cases}
    for rate in rates:
        with caller(rate) as load:
            alone = work_cost(load, 0.5)
            for case, start in cases.items():
                cost = latency_once(load, [*start, *case.split()[1:]])
                cells[case].append(f"{cost[0] - alone:.1f} + {cost[1]:.1f} = "
                                   f"{sum(cost) - alone:.1f}" if cost else "failed")
    for case, figures in cells.items():
        row(f"`{case}`", *figures)
