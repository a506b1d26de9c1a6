"""-u follows a user's later processes, and a task that the kernel detaches is told."""

import os
from pathlib import Path

import pytest
from pytest import approx

from harness import (NO_FRAME_POINTERS, NOBODY, needs_user_sampling_only, needs_whole_system,
                     wait_until)
from harness.processes import cpu_seconds

pytestmark = needs_whole_system

BY_PROCESS = ("-e", "cpu-clock", "--sort", "pid,comm,symbol")


def has_connector():
    table = Path("/proc/net/connector")
    return (table.exists() and "cn_proc" in table.read_text()
            and os.readlink("/proc/self/ns/pid") == "pid:[4026531836]")


needs_connector = pytest.mark.skipif(not has_connector(), reason="needs the process connector")


@pytest.fixture(params=["root", "root without netlink",
                        pytest.param("user", marks=needs_user_sampling_only)])
def runner(request, workloads, stranger):
    """Options that start ktop as each kind of user."""
    if request.param == "root without netlink":
        return {"under": [workloads.build("no_netlink")]}
    return {"user": stranger} if request.param == "user" else {}


def test_a_process_that_starts_later(ktop, workloads, stranger, runner):
    run = ktop.watch("-u", stranger.pw_uid, *BY_PROCESS, **runner)
    workloads.start("split", user=NOBODY)
    later = workloads.start("chain", user=stranger)
    run.until_samples(100, pid=later.pid, comm="chain", symbol="inner").stop()
    assert run.profile.values("pid") == {later.pid}


@needs_user_sampling_only
def test_plain_ktop_follows_the_users_later_processes_too(ktop, workloads, stranger):
    workloads.start("thread_and_fork", user=stranger)
    run = ktop.watch(user=stranger)
    workloads.start("chain", user=stranger)
    run.until_samples(20, symbol="inner")


def test_children_of_a_later_process_count_once(ktop, workloads, stranger, runner):
    run = ktop.watch("-u", stranger.pw_uid, *BY_PROCESS, **runner)
    script = f"echo ready; until read -t 0; do :; done; {workloads.build('chain')} 600; echo done"
    shell = workloads.start(Path("/bin/bash"), "-c", script, user=stranger)
    run.until_samples(5, pid=shell.pid)
    shell.go()
    shell.expect("ready")
    shell.expect("done")
    assert 0.4 < run.stop().profile.period(comm="chain") / 1e9 < 0.85


@needs_connector
def test_root_sees_a_short_process_from_its_start(ktop, workloads, children, stranger):
    run = ktop.watch("-u", stranger.pw_uid, *BY_PROCESS)
    brief = [workloads.start("chain", 20, user=stranger) for _ in range(5)]
    for workload in brief:
        workload.process.wait()
    assert run.stop().profile.values("pid", symbol="inner") == {each.pid for each in brief}


@needs_connector
@pytest.mark.parametrize("rounds", [1, 200])
def test_only_the_time_as_that_user_counts(ktop, workloads, stranger, rounds):
    changer = workloads.start("uid_changer", stranger.pw_uid, rounds)
    run = ktop.watch("-u", stranger.pw_uid, *BY_PROCESS)
    changer.go()
    changer.expect("done")
    profile = run.stop().profile
    assert profile.values("symbol") & {"before", "as_user", "after"} == {"as_user"}
    assert profile.share("as_user", comm="uid_changer") > 80 and profile.share("[unknown]") < 5
    assert sum(row["cpu_seconds"] for row in profile.rows()) == approx(
        profile.period() / 1e9, rel=0.3)


def test_no_inherit_keeps_to_those_at_the_start(ktop, workloads, stranger):
    first = workloads.start("chain", user=stranger)
    run = ktop.watch("-i", "-u", stranger.pw_uid, *BY_PROCESS)
    later = workloads.start("split", user=stranger)
    wait_until(lambda: cpu_seconds(later.pid) > 0.5, "the later process to run")
    assert run.stop().profile.values("pid") == {first.pid}


def test_a_later_process_waits_only_from_its_start(ktop, workloads, stranger, runner):
    run = ktop.watch("--off-cpu", "--idle", "-u", stranger.pw_uid, "--sort", "pid", **runner)
    run.until(lambda: len(run.profile.reports) > 4, "some reports")
    early = len(run.profile.reports)
    sleeper = workloads.start("thread_and_fork", user=stranger)
    run.until(lambda: run.profile.period(pid=sleeper.pid) > 0.3e9, "its wait").stop()
    reports = run.profile.reports
    assert not any(report["rows"] for report in reports[:early])
    assert reports[-2]["rows"][0]["period"] / 1e9 == approx(reports[-2]["seconds"], rel=0.05)


def test_the_list_of_processes_has_a_later_one(ktop, workloads, stranger):
    run = ktop.watch("--processes", "-u", stranger.pw_uid)
    workloads.start("split")
    later = workloads.start("chain", user=stranger)
    run.until(lambda: any(row["voluntary_switches"] is not None
                          for row in run.profile.rows(pid=later.pid)), "its figures").stop()
    assert run.profile.values("pid") == {later.pid}


@needs_user_sampling_only
def test_the_events_of_a_process_that_has_gone_are_closed(ktop, workloads, stranger):
    def count():
        return sum("perf_event" in os.path.realpath(fd)
                   for fd in Path(f"/proc/{run.pid}/fd").iterdir())

    run = ktop.watch("-u", stranger.pw_uid, user=stranger)
    at_first = count()
    later = workloads.start("chain", user=stranger)
    run.until_samples(5, symbol="inner")
    assert count() > at_first
    later.process.kill()
    run.until(lambda: count() == at_first, "its events to be closed")


@needs_user_sampling_only
def test_stacks_on_demand_reach_later_processes(terminal, ktop, workloads, stranger):
    uid = stranger.pw_uid
    terminal.start(before=f"exec setpriv --reuid={uid} --regid={uid} --clear-groups {ktop.path} "
                          f"-e cpu-clock -d 0.2 -u {uid}")
    terminal.until(r"cpu-clock\S* \d+ Hz")
    before = workloads.start(workloads.build("chain", NO_FRAME_POINTERS), user=stranger)
    terminal.until(r" inner$")
    terminal.press("3")
    terminal.until(r"\bouter\b")
    before.process.kill()
    workloads.start("split", user=stranger)
    terminal.until(r"\bsixty\b")


def test_a_detached_child_is_told_once(ktop, setuid_chain):
    program = setuid_chain(NOBODY)
    run = ktop.run("--", "sh", "-c", f"{program} 1; {program} 1; /bin/true; true")
    told = [line for line in run.stderr.splitlines() if "setuid" in line]
    assert len(told) == 1 and "chain (" in told[0] and "not sampled" in told[0]


@needs_user_sampling_only
def test_a_detached_command_is_told_without_privilege(ktop, setuid_chain, stranger):
    assert "setuid" in ktop.run("--", setuid_chain(NOBODY), 1, user=stranger).stderr


def test_the_screen_tells_of_a_detached_child(terminal, setuid_chain):
    terminal.start("-d", 0.2, "--", "sh", "-c", f"{setuid_chain(NOBODY)} 1; sleep 60")
    terminal.until(r"chain \(\d+\) and its children are not sampled")


def test_a_setuid_program_has_names_when_all_cpus_are_sampled(ktop, children, setuid_chain):
    program = setuid_chain(NOBODY)
    run = ktop.watch("-a", *BY_PROCESS)
    run.until(lambda: len(run.profile.reports) > 3, "/proc to have been read")
    process = children.start([program, 200])
    process.wait()
    assert run.stop().profile.share("inner", pid=process.pid, comm="chain") > 80
    assert "setuid" not in run.stderr
