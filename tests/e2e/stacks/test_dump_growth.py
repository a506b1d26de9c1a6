"""With no size given, the stack dump grows when stacks get cut, and no weight changes by it."""

import os
import re

import pytest
from pytest import approx

from harness import (NO_FRAME_POINTERS, Stacks, needs_program, needs_sampling,
                     needs_whole_system)

pytestmark = needs_sampling

MS = 600
PARTS = ("shallow", "deep", "shallow_again", "old_child", "new_child")
FLAGS = ("-g", "-v", "-e", "cpu-clock")
# Wide enough for a hypervisor that takes the CPU away; a wrong level is off by 25% or more.
TOLERANCE = 0.2


@pytest.fixture
def stack_depths(workloads):
    return workloads.build("stack_depths", NO_FRAME_POINTERS)


def moves(run):
    return re.findall(r"dumping (.*)", run.stderr)


def test_time_stays_right_in_json(ktop, workloads, stack_depths):
    workload = workloads.start(stack_depths, MS)
    run = ktop.watch(*FLAGS, "-p", workload.pid)
    workload.go()
    profile = run.wait().profile
    assert moves(run) == ["32768 bytes at 249 Hz"]
    for part in PARTS:
        assert profile.period(symbol=part) == approx(MS * 1e6, rel=TOLERANCE), part
    assert profile.samples(symbol="new_child") < profile.samples(symbol="shallow") / 3


def test_time_stays_right_in_folded(ktop, stack_depths):
    run = ktop.run(*FLAGS, "--format=folded", "-o", "out", "--", stack_depths, MS)
    stacks = Stacks.parse((ktop.home / "out").read_text())
    assert moves(run) == ["32768 bytes at 249 Hz"]
    for part in PARTS:
        assert stacks.through(part).total == approx(MS * 0.997, rel=TOLERANCE), part


@pytest.mark.parametrize("rate, told", [(("-F", 500), " at 500 Hz"), (("-c", 2_000_000), "")],
                         ids=["-F", "-c"])
def test_a_given_rate_is_kept(ktop, workloads, stack_depths, rate, told):
    workload = workloads.start(stack_depths, 60_000, 20, "deep")
    run = ktop.watch(*FLAGS, *rate, "-p", workload.pid)
    run.until(lambda: moves(run), "a larger dump")
    run.until_samples(run.profile.samples() + 200).stop()
    assert moves(run) == ["32768 bytes" + told]
    assert run.profile.period() == approx(run.profile.samples() * 2e6, rel=TOLERANCE)


def test_a_given_size_is_kept(ktop, workloads, stack_depths):
    workload = workloads.start(stack_depths, 60_000, 20, "deep")
    run = ktop.watch("--call-graph=dwarf,8192", "-v", "-p", workload.pid)
    assert not moves(run.until_samples(700, symbol="deep").stop())


def test_short_tasks_keep_the_rate(ktop, workloads, stack_depths):
    workload = workloads.start(stack_depths, 60_000, 20, "brief")
    run = ktop.watch(*FLAGS, "-p", workload.pid).until_samples(1000, symbol="brief").stop()
    assert moves(run)[-1:] in ([], ["8192 bytes at 997 Hz"])


SOURCE = "#include <algorithm>\n#include <map>\n#include <vector>\n" + "".join(
    f"struct T{i} {{ int n; bool operator<(T{i} t) const {{ return n < t.n; }} }};\n"
    f"int f{i}(std::vector<T{i}> v, std::map<T{i}, int> m) "
    "{ std::sort(v.begin(), v.end()); return m[v[0]]; }\n" for i in range(1000))


@pytest.mark.parametrize("target", ["command", "-p", pytest.param("-a", marks=needs_whole_system)])
def test_a_compiler_gets_whole_stacks(ktop, children, target):
    needs_program("clang++")
    (ktop.home / "big.cc").write_text(SOURCE)
    # One CPU, so that under -a the rest of the machine cannot outweigh the compiler.
    cpu = max(os.sched_getaffinity(0))
    command = ["taskset", "-c", cpu, "clang++", "-fsyntax-only", ktop.home / "big.cc"]
    if target == "command":
        flags = ["--", "setpriv", "--pdeathsig=KILL", *command]
    else:
        pid = children.start(command).pid
        flags = ["-p", pid] if target == "-p" else ["-a", "-C", cpu, "--comms", "clang++"]
    run = ktop.watch("-g", "-v", *flags)

    def recent_stacks_are_whole():
        recent = [report["stacks"] for report in run.profile.reports[-20:]]
        total = sum(sum(stacks.values()) for stacks in recent)
        return total >= 40 and sum(stacks["complete"] for stacks in recent) >= 0.9 * total

    run.until(lambda: moves(run) and recent_stacks_are_whole(), "whole stacks").stop(status=None)
    # The compiler may just have finished.
    assert run.status in ((0, 143) if target == "command" else (0,))
