"""Events other than time, alone and together, against counts that are known by construction."""

import os
import re
from collections import Counter

import pytest

from harness import FRAME_POINTERS, Profile, needs_whole_system
from harness.sanitizer import SLOWDOWN

pytestmark = needs_whole_system

GETPPID = "syscalls:sys_enter_getppid"
UMASK = "syscalls:sys_enter_umask"


@pytest.fixture(autouse=True)
def needs_tracepoints():
    if not os.path.exists("/sys/bus/event_source/devices/tracepoint"):
        pytest.skip("needs a kernel with tracepoints")


@pytest.fixture
def program(workloads):
    return workloads.build("known_counts", FRAME_POINTERS)


def of(profile, event):
    return Profile([report for report in profile.reports if report["event"] == event])


def counts(profile, **where):
    return +Counter({report["event"]: of(profile, report["event"]).samples(**where)
                     for report in profile.reports})


def start(workloads, program, *args):
    workload = workloads.start(program, *args)
    return workload, workload.read_line()


def test_a_million_events_are_all_accounted_for(ktop, program):
    rings = ("-m", f"{16 * SLOWDOWN}M") if SLOWDOWN > 1 else ()
    profile = ktop.profile("-e", GETPPID, *rings, "--", program, 1_000_000)
    assert profile.samples() + profile.total("lost") == 1_000_000
    assert profile.period() == profile.samples() > 500_000


def test_several_events_keep_their_own_counts(ktop, workloads, program):
    workload, address = start(workloads, program, 4000)
    watch = f"mem:{address}:w"
    profile = ktop.follow(workload, "-e", f"{GETPPID},{watch},{UMASK}")
    assert counts(profile) == {GETPPID: 4000, UMASK: 2000, watch: 1000}
    assert of(profile, watch).values("symbol") == {"write_watched"}


def test_page_faults_are_counted_beside_a_tracepoint(ktop, workloads):
    profile = ktop.follow(workloads.start("faults", 3000), "-c", 1,
                          "-e", "page-faults,syscalls:sys_enter_madvise")
    assert of(profile, "page-faults").samples(symbol="touch_page") == 3000
    assert of(profile, "syscalls:sys_enter_madvise").samples() == 3000


def test_children_inherit_every_event(ktop, program):
    profile = ktop.profile("-e", f"cpu-clock,{GETPPID}", "--", "sh", "-c",
                           f"{program} 100000; {program} 50000")
    assert of(profile, GETPPID).samples(comm="known_counts") == 150_000
    assert of(profile, "cpu-clock").samples(comm="known_counts") > 0


@pytest.mark.parametrize("target", ["-a", "-G", "-t"])
def test_other_targets(ktop, workloads, program, request, target):
    workload, _ = start(workloads, program, 2000)
    if target == "-G":
        cgroup = request.getfixturevalue("cgroup")
        (cgroup / "cgroup.procs").write_text(str(workload.pid))
    args = {"-a": lambda: [], "-G": lambda: [cgroup], "-t": lambda: [workload.pid]}[target]()
    run = ktop.watch(target, *args, "--sort", "pid", "-e", f"{GETPPID},{UMASK}")
    workload.go()
    workload.expect("done")
    profile = (run.wait() if target == "-t" else run.stop()).profile
    assert counts(profile, pid=workload.pid) == {GETPPID: 2000, UMASK: 1000}


def test_a_wildcard_is_told_apart(ktop, program):
    found = counts(ktop.profile("-e", "syscalls:sys_enter_[gu]*", "--", program, 2000))
    assert (found[GETPPID], found[UMASK]) == (2000, 1000)


def test_losses_are_counted_for_the_event_that_had_them(ktop, program):
    profile = ktop.profile("-m", "4K", "-e", f"{GETPPID},{UMASK}", "--", program, 100_000)
    assert profile.total("lost") > 0
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
        pytest.skip("needs PERF_FORMAT_LOST")
    for event, count in (GETPPID, 100_000), (UMASK, 50_000):
        assert of(profile, event).samples() + of(profile, event).total("lost") == count


def test_a_filter_is_for_the_event_before_it(ktop, program):
    profile = ktop.profile("-e", UMASK, "--filter", "mask == 1", "-e", GETPPID, "--", program, 400)
    assert counts(profile) == {UMASK: 100, GETPPID: 400}


def test_a_period_thins_a_tracepoint(ktop, program):
    cpu = min(os.sched_getaffinity(0))
    profile = ktop.profile("-e", GETPPID, "-c", 100, "--", program, 10_000,
                           under=["taskset", "-c", cpu])
    assert (profile.samples(), profile.period()) == (100, 10_000)


def test_a_tracepoint_that_adds_nanoseconds_counts_occurrences(ktop, program):
    profile = ktop.profile("-e", "sched:sched_stat_runtime", "--", program, 100_000)
    assert 0 < profile.samples() == profile.period() < 100_000
    assert profile.total("lost") == profile.total("throttled") == 0


def test_ktop_does_not_count_its_own_calls(ktop):
    run = ktop.watch("-a", "-e", "raw_syscalls:sys_enter", "--sort", "pid")
    profile = run.until_samples(10, pid=os.getpid()).stop().profile
    assert run.pid not in profile.values("pid")


def test_every_occurrence_has_its_stack(ktop, program):
    stacks = ktop.stacks("-g", "-e", GETPPID, "--", program, 300)
    assert stacks.through("ask_parent").through("main").total == stacks.total == 300


def test_the_count_stays_exact_while_the_dump_grows(ktop, workloads, program):
    workload, _ = start(workloads, program, 600, 12, 2000)
    run = ktop.watch("-v", "-g", "-p", workload.pid, "-e", f"{GETPPID},cpu-clock")
    workload.go()
    assert of(run.wait().profile, GETPPID).samples() == 600
    assert "dumping 32768 bytes" in run.stderr


@pytest.mark.parametrize("whole_system", [False, True])
def test_stacks_can_start_later(terminal, workloads, program, whole_system):
    workload, _ = start(workloads, program, 1_000_000, 0, 1000)
    workload.go()
    terminal.start("-d", 0.2, "-e", f"{GETPPID},{UMASK},cpu-clock",
                   *(["-a"] if whole_system else ["-p", workload.pid]))
    terminal.until(r"getppid$")
    terminal.press("3")
    terminal.until(r"\bask_parent\b")


def test_switches_come_in_pairs(ktop, program):
    trace = ktop.report("--trace", "--switch-events", "-e", UMASK, "--", program, 20, 0, 2000)
    ways = re.findall(r"context-switch (in|out)", trace)
    assert ways.count("in") == ways.count("out") >= 20


@pytest.mark.parametrize("args, words", [
    (["-e", UMASK, "--filter", "msak == 1"], "whose fields are mask"),
    (["-e", "cpu-clock", "--filter", "a == 1"], "only tracepoints and probes"),
    (["-e", "cpu-clock", "-b"], "--batch"),
    (["-j", "any_cal"], "any_call"),
    (["-e", "cpu-clock", "--mem"], "-e page-faults --mem"),
    (["-e", "cpu-clock", "--call-graph=lbr"], "--call-graph=dwarf"),
])
def test_a_refusal_tells_the_cure(ktop, args, words):
    assert words in ktop.run(*args, "--", "true", status=2).stderr
