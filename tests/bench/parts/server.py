"""What a server pays for a profile: the time that its program loses, and the profiler's own."""

import os
import shutil
import sys
import time
from collections import namedtuple

import chart
from common import RATE, STACKS, profiler, row, table
from interruptions import interrupted, losses_side_by_side, native
from loads import BUILD, QUIET
from measure import cpu_seconds, running

# Both tools report every 2 s, and read most symbols for the first report.
SETTLING, PERIOD = 2.5, 2
DEFAULT = None
SAMPLY = ["samply", "record", "--save-only", "-o", BUILD / "output"]

# In ms a second. `idle` is for the interrupts of the CPUs that run nothing.
Cost = namedtuple("Cost", "target idle profiler")


class Run(namedtuple("Run", "tool rate stacks")):
    def start(self, target):
        if self.tool == "samply":
            return running([*SAMPLY, *target, *["-r", self.rate] * bool(self.rate)], **QUIET)
        return profiler(self.tool, *["-F", self.rate] * bool(self.rate), *STACKS[self.stacks],
                        *target)

    def watch(self, loop):
        return self.start(loop.target)

    def costs(self, loop, target):
        """The loop's whole loss, and the profiler's CPU time."""
        with self.start(target) as process:
            time.sleep(SETTLING)
            began, cpu = time.monotonic(), cpu_seconds(process.pid)
            lost = loop.loss(PERIOD)
            if process.poll() is not None:
                sys.exit(f"{self.tool} has ended early")
            return lost, 1e3 * (cpu_seconds(process.pid) - cpu) / (time.monotonic() - began)


def runs_of(stacks):
    """perf's default rate is RATE, so one run of it serves for both rates."""
    return [Run("ktop", RATE, stacks), Run("perf top", DEFAULT, stacks),
            Run("ktop", DEFAULT, stacks)]


def cell(cost):
    return f"{' + '.join(f'{part:.1f}' for part in cost if part is not None)} = {total(cost):.1f}"


def total(cost):
    return sum(filter(None, cost))


def rows(scope, stacks, costs, more=lambda rate: []):
    theirs = costs["perf top", DEFAULT, stacks]
    for rate, title in (RATE, f"{RATE} Hz"), (DEFAULT, "defaults"):
        ours = costs["ktop", rate, stacks]
        row(stacks, title, cell(ours), cell(theirs), f"{total(theirs) / total(ours):.1f}x",
            *more(rate))
        yield chart.Sum(f"{scope}, {stacks}, {title}",
                        *((total(cost) - cost.profiler, cost.profiler) for cost in (ours, theirs)))


def why_no_samply():
    """It can refuse even root where perf_event_paranoid is above 1."""
    if not shutil.which("samply"):
        return "absent"
    with running([*SAMPLY, "true"], **QUIET) as trial:
        return "refuses to run" if trial.wait() else None


def one_process():
    table("What the server pays with `-p`, in ms a second: target + profiler", "Stacks", "Rate",
          "ktop", "perf top", "Less", "samply")
    bars, no_samply = [], why_no_samply()
    for stacks in STACKS:
        program, runs = native(frame_pointers=stacks == "fp"), runs_of(stacks)
        if stacks == "dwarf" and not no_samply:
            runs += [Run("samply", rate, stacks) for rate in (RATE, DEFAULT)]
        losses = losses_side_by_side(program, [run.watch for run in runs], 1, 0.5 * len(runs))
        with interrupted(program) as loop:
            costs = {run: Cost(lost, None, run.costs(loop, loop.target)[1])
                     for run, lost in zip(runs, losses)}

        def samply(rate):
            cost = costs.get(("samply", rate, stacks))
            return [cell(cost) if cost else no_samply if stacks == "dwarf" else ""]

        bars += rows("-p", stacks, costs, samply)
    return bars


def whole_machine():
    table("What the server pays with `-a`, in ms a second: target + idle CPUs + profiler",
          "Stacks", "Rate", "ktop", "perf top", "Less")
    bars, flat = [], {}
    for stacks in STACKS:
        costs = {}
        with interrupted(native(frame_pointers=stacks == "fp")) as loop:
            before = loop.loss(0.5)
            for run in runs_of(stacks):
                (lost, own), after = run.costs(loop, ["-a"]), loop.loss(0.5)
                lost, before = lost - (before + after) / 2, after
                # An idle CPU takes the same interrupts, but has no user stack to copy.
                idle = (os.cpu_count() - 1) * flat.setdefault((run.tool, run.rate), lost)
                costs[run] = Cost(lost, idle, own)
        bars += rows("-a", stacks, costs)
    return bars
