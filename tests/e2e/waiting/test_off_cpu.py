"""--off-cpu: time waited, by stack, state and reason."""

import os
import signal
import time

import pytest
from harness import (NO_FRAME_POINTERS, Profile, Stacks, needs_user_sampling_only,
                     needs_whole_system, wait_until)
from pytest import approx

CPUS = sorted(os.sched_getaffinity(0))
ON_ONE_CPU = ("taskset", "-c", CPUS[0])
MILLISECOND = 1_000_000


def of_event(profile, event):
    """Without the first reports, in which ktop and the threads had yet to meet."""
    return Profile([report for report in profile.reports if report["event"] == event][1:])


def threads_waiting(profile, **where):
    return profile.period(**where) / 1e9 / profile.total("seconds")


def last_report(run):
    return Profile(run.profile.reports[-1:])


@needs_whole_system
def test_a_sleep_a_poll_and_a_lock_have_their_shares_reasons_and_callers(ktop, workloads):
    workload = workloads.start(workloads.build("waiter", NO_FRAME_POINTERS), "mix")
    target = ("--off-cpu", "-p", workload.pid)
    folded = ktop.start(*target, "-g", "--format=folded", "-o", "folded", "-v")
    wait_until(lambda: "rings:" in folded.stderr, "the rings")
    flat = ktop.watch(*target, "--sort", "comm,state,wait,symbol")
    workload.go()
    taken = dict(zip(("sleep", "poll", "lock"), map(int, workload.read_line().split())))
    folded.wait()
    stacks = Stacks.parse((ktop.home / "folded").read_text())
    profile = flat.wait().profile

    for reason, microseconds in taken.items():
        through = stacks.through(f"in_{reason}")
        assert through.total == approx(microseconds, abs=0.03 * sum(taken.values()))
        assert all(stack.mark is None and "mix_waits" in stack.frames for stack in through)
        assert not any(stack.frames[-1].lstrip("_").startswith("schedule") for stack in through)
    for reason, milliseconds in {"sleep": 600, "poll": 300, "lock": 100}.items():
        blocked = {"comm": "mixer", "state": "blocked", "wait": reason}
        assert profile.period(**blocked) == approx(milliseconds * MILLISECOND, abs=30 * MILLISECOND)
        assert profile.samples(**blocked) == approx(10, abs=1)
    assert any("nanosleep" in name for name in profile.values("symbol", wait="sleep"))
    assert profile.values("wait", state="runnable") == {"cpu"}
    # The time in the queue after a wake-up.
    assert any("poll" in name for name in profile.values("symbol", state="runnable"))
    assert {report["event"] for report in profile.reports} == {"off-cpu"}


@needs_whole_system
def test_on_and_off_cpu_add_up_to_wall_time(ktop, workloads):
    workload = workloads.start("waiter", "crowd")
    profile = ktop.profile("--off-cpu", "-e", "cpu-clock", "-p", workload.pid, "-d", 0.25,
                           "--duration", 1.25, "--sort", "comm,state")
    off, on, wall = (of_event(profile, name) for name in ("off-cpu", "cpu-clock", "wall"))

    assert threads_waiting(wall, comm="burster") == approx(4, rel=0.05)
    assert threads_waiting(off, comm="burster") + threads_waiting(on, comm="burster") == \
        approx(4, rel=0.05)
    assert wall.values("state") == {"running", "runnable", "blocked"}
    # Threads too brief for the clock are there all the same, and none waits on after its exit.
    assert wall.period(state="running") > on.period()
    assert 4.9 < threads_waiting(wall) < 6.1


@needs_whole_system
def test_two_spinners_on_one_cpu_wait_for_it(ktop, workloads):
    workload = workloads.start("waiter", "spin", under=ON_ONE_CPU)
    run = ktop.start("--format=json", "-E", 0, "--off-cpu", "-a", "-e", "cpu-clock", "-d", 0.25,
                     "--duration", 1.25, "--sort", "pid,tid,comm,state,wait").wait()
    off, on = of_event(run.profile, "off-cpu"), of_event(run.profile, "cpu-clock")
    spinners = off.values("tid", pid=workload.pid, comm="spinner")

    assert len(spinners) == 2
    for tid in spinners:
        waiting = threads_waiting(off, tid=tid, state="runnable", wait="cpu")
        # Half, and whatever else the machine runs there.
        assert waiting > 0.45
        assert waiting == approx(1 - threads_waiting(on, tid=tid), abs=0.07)
    assert not off.values("pid") & {0, run.pid}


@needs_whole_system
def test_a_deadlock_shows_while_it_lasts(ktop, workloads):
    workload = workloads.start("waiter", "deadlock")
    run = ktop.watch("--off-cpu", "-p", workload.pid, "--sort", "wait")
    workload.go()

    def stuck():
        report = last_report(run)
        return not report.samples() and threads_waiting(report, wait="lock") == approx(2, abs=0.01)

    run.until(stuck, "two threads that wait all the time, in no new wait")
    workload.process.kill()
    run.wait()


@needs_whole_system
def test_without_the_kernel_a_wait_is_its_user_functions(ktop, workloads):
    workload = workloads.start("waiter", "deadlock")
    run = ktop.watch("--off-cpu", "-g", "-K", "-p", workload.pid, "--sort", "wait,dso")
    workload.go()
    run.until(lambda: run.profile.reports and
              threads_waiting(last_report(run), wait="lock", dso="libc.so.6") > 1.9,
              "two threads that wait in libc")
    assert "[kernel]" not in run.stop().profile.values("dso")


@needs_whole_system
def test_a_flood_thins_stacks_and_keeps_times(ktop, workloads):
    def flood():
        """Lost switches leave holes in the times, so such a run is repeated."""
        workload = workloads.start("waiter", "flood", under=ON_ONE_CPU)
        run = ktop.watch("--off-cpu", "-e", "cpu-clock", "-p", workload.pid, "--sort", "comm,wait")
        workload.go()
        napped = 1000 * int(workload.read_line())
        profile = run.wait().profile
        off = of_event(profile, "off-cpu")
        assert off.total("thinned") > off.total("samples") / 2
        assert "stacks thinned out" in run.stderr
        return not off.total("lost") and (off, of_event(profile, "wall"), napped)

    off, wall, napped = wait_until(flood, "a flood that ktop keeps up with")
    # The clock also runs during a switch, which is part of a wait.
    assert 0.97 < threads_waiting(Profile(wall.reports[2:-1]), comm="echo") < 1.05
    assert off.period(comm="waiter", wait="sleep") == approx(napped, rel=0.2)
    assert off.period(wait="[no stack]") < 0.1 * off.period()


@needs_whole_system
def test_lost_switches_leave_no_thread_waiting(ktop, workloads):
    workload = workloads.start("waiter", "crowd")
    run = ktop.watch("--off-cpu", "-p", workload.pid, "-m", "16K", "--sort", "comm")
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    run.process.send_signal(signal.SIGCONT)
    run.until(lambda: run.profile.total("lost"), "a loss")
    run.until(lambda: not last_report(run).total("lost") and
              last_report(run).samples(comm="burster"), "waits after the loss")

    for report in run.stop().profile.reports:
        assert threads_waiting(Profile([report]), comm="burster") <= 4


@needs_whole_system
@pytest.mark.parametrize("confinement", ["cpu", "cgroup"])
def test_a_thread_that_runs_elsewhere_waits_no_longer(ktop, workloads, request, confinement):
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    cgroup = request.getfixturevalue("cgroup") if confinement == "cgroup" else None
    workload = workloads.start("waiter", "spin", under=ON_ONE_CPU)
    if cgroup:
        (cgroup / "cgroup.procs").write_text(str(workload.pid))
    run = ktop.watch("--off-cpu", "--sort", "pid,comm",
                     *(("-G", cgroup.name) if cgroup else ("-C", CPUS[0])))
    spinners = {"pid": workload.pid, "comm": "spinner"}
    run.until(lambda: last_report(run).period(**spinners), "the spinners")

    if cgroup:
        (cgroup.parent / "cgroup.procs").write_text(str(workload.pid))
    for tid in [] if cgroup else os.listdir(f"/proc/{workload.pid}/task"):
        os.sched_setaffinity(int(tid), [CPUS[1]])
    run.until(lambda: not last_report(run).period(**spinners), "their waits to end")


@needs_whole_system
def test_in_a_pid_namespace_queueing_counts_as_blocked(ktop):
    run = ktop.run("--format=json", "--off-cpu", "--", "sleep", 0.1,
                   under=("unshare", "--pid", "--fork", "--kill-child", "--mount-proc"))

    assert run.profile.period(comm="sleep", wait="sleep") >= 99 * MILLISECOND
    assert run.stderr.count("counts as blocked") == 1


@needs_user_sampling_only
def test_without_privilege_there_are_durations_and_no_stacks(ktop, stranger):
    run = ktop.run("--format=json", "--off-cpu", "--", "sh", "-c", "sleep 0.01; sleep 0.3",
                   user=stranger)

    assert run.profile.period(comm="sleep") >= 300 * MILLISECOND
    assert run.profile.period(symbol="[no stack]") >= 9 * MILLISECOND
    assert run.stderr.count("waits have no stacks") == 1
    assert run.stderr.count("counts as blocked") == 1
    assert "no name" not in run.stderr


@needs_whole_system
def test_tab_goes_through_waiting_cpu_and_wall_and_stacks_can_start_later(terminal, workloads):
    workload = workloads.start("waiter", "crowd")
    terminal.start("--off-cpu", "-s", "comm,wait,dso,symbol", "-d", 0.2, "-p", workload.pid)
    terminal.until(r"Waiting(.*\n)+.*burster +sleep +waiter +\w+")
    terminal.press("Tab")
    terminal.until(r"CPU.*Command(.*\n)+.*burster +running")
    terminal.press("Tab")
    terminal.until(r"Wall.*Command")
    terminal.until(r"burster +running")
    terminal.until(r"burster +sleep")
    terminal.press("Tab")
    terminal.until(r"Waiting.*Command")
    terminal.press("2")
    terminal.until(r"- burster(.*\n)+.*run_in_bursts")
