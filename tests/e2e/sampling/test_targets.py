"""Each way to choose a target samples what was chosen, in the right shares, and nothing else."""

import os
from pathlib import Path

import pytest
from pytest import approx

from harness import NOBODY, needs_sampling, needs_whole_system

pytestmark = needs_sampling

SPLIT = {"sixty": 60, "thirty": 30, "ten": 10}
SPLIT_SAMPLES = 1500
BY_PROCESS = ("--sort", "pid,symbol")


def assert_split(profile, **where):
    assert {name: profile.share(name, **where) for name in SPLIT} == approx(SPLIT, abs=3)


def sample_split(ktop, split, *target):
    profile = ktop.sample(*target, *BY_PROCESS, count=SPLIT_SAMPLES, where={"pid": split.pid})
    assert_split(profile, pid=split.pid)
    return profile


@needs_whole_system
def test_whole_system_is_the_default(ktop, workloads):
    split, bystander = workloads.start("split"), workloads.start("chain", user=NOBODY)
    assert sample_split(ktop, split).samples(pid=bystander.pid, symbol="inner")


@needs_whole_system
def test_whole_system_for_as_long_as_a_command_runs(ktop, workloads):
    bystander = workloads.start("chain")
    profile = ktop.profile("-a", *BY_PROCESS, "--", workloads.build("split"), 300)
    assert profile.samples(symbol="sixty")
    assert profile.samples(pid=bystander.pid, symbol="inner")


def test_process(ktop, workloads):
    split = workloads.start("split")
    workloads.start("chain")
    assert sample_split(ktop, split, "-p", split.pid).values("pid") == {split.pid}


def test_several_processes(ktop, workloads):
    first, second = workloads.start("chain"), workloads.start("chain")
    run = ktop.watch("-p", f"{first.pid},{second.pid}", *BY_PROCESS)
    run.until_samples(20, pid=first.pid).until_samples(20, pid=second.pid).stop()
    assert run.profile.values("pid") == {first.pid, second.pid}


def test_command(ktop, workloads):
    profile = ktop.profile("--", workloads.build("split"), SPLIT_SAMPLES)
    assert_split(profile, comm="split", dso="split")
    assert profile.values("comm") == {"split"}


def test_thread(ktop, workloads):
    tid = int(workloads.start("threads").read_line())
    profile = ktop.sample("-t", tid, "--sort", "tid,symbol", count=200)
    assert profile.values("tid") == {tid}
    assert profile.share("first_thread") > 90


@needs_whole_system
def test_cpu(ktop, workloads):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    split = workloads.start("split", under=["taskset", "-c", cpus[-1]])
    bystander = workloads.start("chain", under=["taskset", "-c", cpus[0]])
    profile = ktop.sample("-C", cpus[-1], "--sort", "cpu,pid,symbol", count=SPLIT_SAMPLES,
                          where={"pid": split.pid})
    assert_split(profile, pid=split.pid)
    assert profile.values("cpu") == {cpus[-1]}
    assert bystander.pid not in profile.values("pid")


@needs_whole_system
def test_user(ktop, workloads, stranger):
    split = workloads.start("split", user=stranger)
    workloads.start("chain")
    assert sample_split(ktop, split, "-u", stranger.pw_uid).values("pid") == {split.pid}


@needs_whole_system
def test_user_by_name(ktop, workloads):
    chosen, bystander = workloads.start("chain", user=NOBODY), workloads.start("chain")
    profile = ktop.sample("-u", NOBODY.pw_name, *BY_PROCESS, count=100, where={"pid": chosen.pid})
    assert bystander.pid not in profile.values("pid")


@needs_whole_system
def test_cgroup(ktop, workloads, cgroup):
    split = workloads.start("split")
    workloads.start("chain")
    (cgroup / "cgroup.procs").write_text(str(split.pid))
    profile = sample_split(ktop, split, "-G", cgroup.name)
    # The kernel switches the event a moment apart from the task, so a neighbour can get a sample.
    assert profile.samples(pid=split.pid) > 0.99 * profile.samples()


@needs_whole_system
def test_missing_cgroup_is_named(ktop):
    run = ktop.run("-G", "ktop-test-missing", status=None)
    assert run.status in (1, 2)
    assert "ktop-test-missing" in run.stderr


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_missing_task_is_named(ktop, flag):
    beyond_the_last = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert beyond_the_last in ktop.run(flag, beyond_the_last, status=1).stderr
