"""With too little privilege or too few resources, ktop does what it can and says what it cannot."""

import errno
import os

import pytest

from harness import NO_FRAME_POINTERS, needs_sampling, needs_user_sampling_only, parse_json

BRIEFLY = ("--duration", "0.1")


def cure_lines(run):
    return [line for line in run.stderr.splitlines()
            if "perf_event_paranoid" in line and "root" in line]


@needs_user_sampling_only
def test_plain_ktop_shows_the_users_own_processes(ktop, workloads, stranger):
    own = workloads.start("chain", user=stranger)
    foreign = workloads.start("split")
    run = ktop.watch("--sort", "pid,dso,symbol", user=stranger)
    profile = run.until_samples(100, pid=own.pid, symbol="inner").stop().profile
    assert foreign.pid not in profile.values("pid")
    assert "[kernel]" not in profile.values("dso")
    assert len(cure_lines(run)) == 1
    assert run.stderr.splitlines() == cure_lines(run)


@needs_user_sampling_only
@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_own_processes_have_stacks(ktop, workloads, stranger, method):
    program = workloads.build("chain", NO_FRAME_POINTERS) if method == "dwarf" else "chain"
    workloads.start(program, user=stranger)
    run = ktop.watch(f"--call-graph={method}", "--children", user=stranger)
    profile = run.until_samples(100, symbol="inner").stop().profile
    assert profile.values("symbol", comm="chain") >= {"main", "outer", "middle", "inner"}


@needs_user_sampling_only
def test_a_command_without_privilege(ktop, workloads, stranger):
    profile = ktop.profile("--", workloads.build("chain"), 200, user=stranger)
    assert profile.share("inner") > 90


@needs_user_sampling_only
def test_verbose_tells_the_steps_down(ktop, stranger):
    quiet = ktop.run(*BRIEFLY, "true", user=stranger).stderr.splitlines()
    verbose = ktop.run("-v", *BRIEFLY, "true", user=stranger).stderr.splitlines()
    assert any("kernel" in line for line in verbose if line not in quiet), verbose


@needs_user_sampling_only
def test_asking_for_the_whole_system_does_not_settle_for_less(ktop, stranger):
    run = ktop.run("-a", *BRIEFLY, user=stranger, status=1)
    assert cure_lines(run), run.stderr
    assert run.stdout == ""


@needs_user_sampling_only
def test_a_process_of_another_user(ktop, workloads, stranger):
    foreign = workloads.start("chain")
    run = ktop.run("-p", foreign.pid, *BRIEFLY, user=stranger, status=1)
    assert "root" in run.stderr


@pytest.mark.parametrize("error, words", [
    (errno.EACCES, ["perf_event_paranoid"]),
    (errno.EPERM, ["perf_event_paranoid", "seccomp"]),
    (errno.ENOSYS, ["CONFIG_PERF_EVENTS", "seccomp"]),
], ids=["EACCES", "EPERM", "ENOSYS"])
def test_nothing_opens(ktop, workloads, stranger, error, words):
    run = ktop.run(*BRIEFLY, under=[workloads.build("no_perf"), error], user=stranger, status=1)
    assert any(word in run.stderr for word in words), run.stderr
    assert run.stdout == ""


@needs_sampling
def test_verbose_tells_of_the_fall_to_cpu_clock(ktop):
    run = ktop.run("-v", "--format=json", "true")
    if parse_json(run.stdout)[0]["event"] != "cpu-clock":
        pytest.skip("this machine counts cycles")
    assert "cpu-clock" in run.stderr
    assert "cpu-clock" not in ktop.run("true").stderr


@needs_user_sampling_only
def test_rings_shrink_under_the_lock_limit(ktop, workloads, stranger):
    chain = workloads.start("chain", user=stranger)
    run = ktop.watch("-v", "-p", chain.pid, "--call-graph=dwarf,8192", user=stranger,
                     under=["prlimit", "--memlock=0"])
    assert "ring" in run.until_samples(20, symbol="inner").stop().stderr


@needs_sampling
def test_the_descriptor_limit_is_raised(ktop, workloads):
    limit = 64
    crowd = workloads.start("many_threads", limit)
    run = ktop.watch("-p", crowd.pid, under=["prlimit", f"--nofile={limit}:"])
    run.until_samples(20, symbol="worker")
    assert len(os.listdir(f"/proc/{run.pid}/fd")) > limit
