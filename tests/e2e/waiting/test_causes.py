"""What is behind a wait: the application's function, the waker, a quota; and the key for it."""

import os
import platform
import re
import signal

import pytest

from harness import needs_whole_system, state_of, wait_until
from harness.processes import mover, thread_files

pytestmark = needs_whole_system

ONE_CPU = "taskset", "-c", max(os.sched_getaffinity(0))
KEYS = "--off-cpu", "-s", "comm,wait,waker"


def start_handoff(workloads, **options):
    workload = workloads.start("handoff", **options)
    wait_until(lambda: "(handoff) S " in "".join(thread_files(workload.pid, "stat").values()),
               "the main thread to sleep")
    return workload


def test_a_lock_and_a_pipe_name_their_waker(ktop, workloads):
    run = ktop.watch(*KEYS, "-p", start_handoff(workloads).pid)
    run.until(lambda: run.profile.rows(comm="taker", wait="lock", waker="holder: release_stock")
              and run.profile.rows(comm="reader", wait="pipe", waker="holder: send_order"),
              "both wakers")
    profile = run.stop().profile
    assert profile.values("waker", wait="sleep") == {"[none]"}
    assert profile.values("waker", wait="pipe") <= {"[none]", "holder", "holder: send_order"}


def test_a_waker_outside_the_target_gives_only_its_name(ktop, workloads, children, cgroup, home):
    os.mkfifo(home / "fifo")
    children.start([*mover(cgroup), "dd", f"if={home}/fifo", "of=/dev/null", "status=none"])
    children.start(["sh", "-c", f"while sleep 0.01; do echo; done > {home}/fifo"])
    run = ktop.watch(*KEYS, "--idle", "-G", cgroup)
    run.until(lambda: run.profile.rows(comm="dd", wait="pipe", waker="sh"), "the writer")
    assert run.stop().profile.values("waker", comm="dd") <= {"[none]", "sh"}


def test_text_leads_with_the_application(ktop, workloads):
    pid = start_handoff(workloads).pid
    for mode in (), ("-g",):
        text = ktop.run("--stdio", "--off-cpu", *mode, "-p", pid, "--duration", 0.3).stdout
        assert re.search(r"lock +handoff +.*take_stock", text), text
        assert re.search(r"pipe +handoff +.*read_order", text), text


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it decodes x86-64's calls")
def test_a_sleeper_with_frame_pointers_has_its_true_callers(ktop, workloads):
    pid = start_handoff(workloads).pid
    folded = ktop.run("--off-cpu", "-g", "--format=folded", "-t", pid, "--duration", 0.2).stdout
    assert ";main;serve;rest;" in folded
    assert "finished_call" not in folded


def test_a_quota_is_told_from_a_busy_cpu(ktop, workloads, cgroup, quota):
    limited = workloads.start("incident", "api", under=[*mover(cgroup), *quota]).pid
    rivals = [workloads.start("incident", "transcode", under=ONE_CPU).pid for _ in range(2)]
    profile = ktop.profile("--off-cpu", "-s", "pid,wait", "--duration", 1,
                           "-p", ",".join(map(str, [limited, *rivals])))
    assert profile.period(pid=limited, wait="quota") > profile.period(pid=limited, wait="cpu")
    for rival in rivals:
        assert profile.rows(pid=rival, wait="cpu")
        assert not profile.rows(pid=rival, wait="quota")


def test_a_quota_that_siblings_share_is_a_quota_too(ktop, workloads, children, quota):
    if not quota:
        pytest.skip("needs the controller cpu in a hierarchy of version 1")
    folders = [quota[-1] / name for name in "abc"]
    try:
        for folder in folders:
            folder.mkdir()
            (folder / "cpu.cfs_quota_us").write_text("19000")
        pids = [workloads.start("split", under=mover(folder)).pid for folder in folders]
        profile = ktop.profile("--off-cpu", "-s", "wait", "--duration", 1, "-p", pids[0])
        assert profile.period(wait="quota") > profile.period(wait="cpu")
    finally:
        children.end_all()
        for folder in filter(os.path.exists, folders):
            wait_until(lambda: not (folder / "tasks").read_text(), "an empty cgroup")
            folder.rmdir()


def test_the_key_passes_over_targets_that_have_ended(terminal, workloads, children):
    reaped, zombie = (children.start(["sleep", "100"]) for _ in range(2))
    terminal.start("-d", 0.2, "-p", f"{reaped.pid},{zombie.pid},{start_handoff(workloads).pid}")
    terminal.until(r"o off-CPU")
    reaped.kill()
    zombie.kill()
    reaped.wait()
    terminal.press("O")
    terminal.until(r"pipe +.*read_order")


def test_a_key_shows_the_waits_and_goes_back(terminal, workloads):
    terminal.start("-d", 0.2, "--", workloads.build("handoff"))
    terminal.until(r"o off-CPU")
    for key, back in ("O", "Escape"), ("o", "o"):
        terminal.press(key)
        terminal.until(r"Waiting(.*\n)+.*pipe +.*read_order +holder")
        terminal.press(back)
        terminal.until(r"Waiting", present=False)
    terminal.press("O")
    terminal.until(r"read_order")
    terminal.press("q")
    terminal.until_restored()


def test_the_key_says_that_the_selected_process_has_ended(terminal, workloads):
    gone = workloads.start("split")
    terminal.start("--processes", "-e", "cpu-clock", "-d", 0.2,
                   "-p", f"{gone.pid},{start_handoff(workloads).pid}")
    terminal.until(rf"Hottest.*\n.* {gone.pid} ")
    terminal.press("f")
    terminal.until("frozen")
    os.kill(gone.pid, signal.SIGKILL)
    wait_until(lambda: not state_of(gone.pid), "its end")
    terminal.press("o")
    terminal.until(f"No waits: process {gone.pid} has ended")
