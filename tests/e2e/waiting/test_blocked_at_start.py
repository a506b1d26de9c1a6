"""Threads that were asleep before ktop started, the reasons for waits, and which ones are idle."""

import os
from pathlib import Path

import pytest

from harness import NO_FRAME_POINTERS, Profile, needs_program, needs_whole_system, wait_until
from harness.processes import thread_files

pytestmark = needs_whole_system

REASONS = {"deadlock": "lock", "pool": "condition", "pipe": "pipe", "network": "network",
           "poll": "poll", "epoll": "poll", "sleep": "sleep", "child": "child"}
KEYS = ("--off-cpu", "-s", "pid,comm,state,wait")


@pytest.fixture
def stuck(workloads):
    """Starts the workload, and returns it once its threads are asleep."""
    def start(*args, **options):
        workload = workloads.start(workloads.build("blocked_threads", NO_FRAME_POINTERS), *args,
                                   **options)
        wait_until(lambda: all(") S " in stat
                               for stat in thread_files(workload.pid, "stat").values()),
                   "sleeping threads")
        workload.tids = {comm.strip(): tid
                         for tid, comm in thread_files(workload.pid, "comm").items()}
        return workload
    return start


def waiting(profile):
    return [report for report in profile.reports if report["event"] == "off-cpu"]


def off_cpu(profile):
    profile.reports = waiting(profile)
    return profile


def test_a_stuck_thread_waits_for_the_whole_run_and_for_its_reason(ktop, stuck):
    workload = stuck()
    profile = off_cpu(ktop.profile(*KEYS, "-g", "-p", workload.pid, "--duration", 2, "-d", 0.5))
    for comm, reason in REASONS.items():
        threads = 2 if comm == "deadlock" else 1
        assert profile.values("wait", comm=comm) == {reason}, comm
        assert profile.values("state", comm=comm) == {"blocked"}
        assert profile.period(comm=comm) == pytest.approx(threads * 2e9, rel=0.01), comm
    assert profile.total("partial_period") == profile.period()
    assert profile.reports[0]["stacks"]["partial"] == profile.samples()


def test_a_page_fault_is_a_reason(ktop, stuck):
    workload = stuck()
    if "fault" not in workload.tids:
        pytest.skip("needs userfaultfd")
    profile = off_cpu(ktop.profile(*KEYS, "-t", workload.tids["fault"], "--duration", 0.2))
    assert {(row["comm"], row["wait"]) for row in profile.rows()} == {("fault", "page fault")}


def test_a_disk_is_a_reason(ktop, children, home):
    needs_program("dd")
    if os.major(home.stat().st_dev) == 0:
        pytest.skip("needs a temporary folder on a disk")
    profile = off_cpu(ktop.profile(*KEYS, "--", "dd", "if=/dev/zero", f"of={home}/file", "bs=4k",
                                   "count=50", "oflag=direct,sync", "status=none"))
    assert profile.period(wait="disk") > profile.period(state="blocked") / 2


def test_an_old_deadlock_shows_its_callers_as_partial(ktop, stuck):
    args = ("--off-cpu", "-g", "-p", stuck().pid, "--duration", 0.3)
    stacks = ktop.stacks(*args).where(lambda stack: "take_both" in stack.frames)
    assert {stack.frames[stack.frames.index("take_both") - 1] for stack in stacks} == \
        {"left_first", "right_first"}
    assert all("[partial]" in (stack.mark, *stack.frames) for stack in stacks)
    assert all(any("futex_wait" in frame for frame in stack.frames) for stack in stacks)
    assert stacks.total == pytest.approx(2 * 300_000, rel=0.01)
    assert "[partial]" in ktop.report("--format=text", *args)
    page = ktop.report("--format=html", *args)
    assert '["[partial]","","mark"]' in page and '"time":"waiting"' in page


def test_an_unprivileged_user_sees_their_own_sleepers(ktop, stuck, stranger):
    workload = stuck(user=stranger)
    profile = off_cpu(ktop.profile(*KEYS, "-p", workload.pid, "--duration", 0.3, user=stranger))
    assert profile.period(comm="deadlock") == pytest.approx(2 * 0.3e9, rel=0.01)
    assert profile.values("wait", comm="deadlock") <= {"lock", "other"}


def test_idle_waits_are_left_out_of_the_whole_system(ktop, stuck):
    quiet, active = stuck(), stuck("active")
    run = ktop.watch(*KEYS, "-a")
    quiet.go()
    run.until(lambda: off_cpu(run.profile).rows(pid=quiet.pid, comm="late", wait="lock"),
              "the late deadlock")
    seen = len(waiting(run.profile))
    run.until(lambda: len(waiting(run.profile)) > seen + 15, "another reading of /proc")
    profile = off_cpu(run.stop().profile)
    assert not profile.rows(wait="idle")
    profile.reports = profile.reports[-2:]
    assert profile.values("comm", pid=quiet.pid) - {"fault"} == {"deadlock", "late"}
    assert profile.values("comm", pid=active.pid) >= {"nap", *REASONS}
    assert profile.period() == profile.total("period")

    run = ktop.watch(*KEYS, "-a", "--idle")
    run.until(lambda: off_cpu(run.profile).values("comm", pid=quiet.pid) >= set(REASONS), "all")
    if Path("/proc/2/comm").read_text() == "kthreadd\n":
        run.until(lambda: Profile(waiting(run.profile)[-1:]).values(
            "wait", pid=2, state="blocked") == {"idle"}, "kthreadd to be idle")


def test_only_the_sleepers_of_the_chosen_cgroup_show(ktop, stuck, cgroup):
    inside, _ = stuck(), stuck()
    (cgroup / "cgroup.procs").write_text(str(inside.pid))
    run = ktop.watch("--off-cpu", "-s", "pid,cgroup", "-G", cgroup, "--idle")
    profile = off_cpu(run.until(lambda: off_cpu(run.profile).rows(), "sleepers").stop().profile)
    assert {(row["pid"], row["cgroup"]) for row in profile.rows()} == \
        {(inside.pid, f"/{cgroup.name}")}
