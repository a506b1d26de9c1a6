"""Samples keep the right task and name through fork, exec, dlopen, rename and exit."""

from pathlib import Path

import pytest
from pytest import approx

from harness import needs_sampling, needs_whole_system, wait_until

pytestmark = needs_sampling

FAMILY = ("founder", "late_thread", "late_child")


@pytest.fixture(params=["process", pytest.param("system", marks=needs_whole_system)])
def observe(request, ktop):
    """Profiles a waiting workload to its end, through per-task or CPU-wide events."""
    sort = ("--sort", "pid,tid,comm,dso,symbol")

    def by_system(workload):
        run = ktop.watch("-a", *sort)
        workload.go()
        assert workload.process.wait() == 0
        return run.stop().profile

    return by_system if request.param == "system" else lambda task: ktop.follow(task, *sort)


def test_later_threads_and_children(observe, workloads):
    family = workloads.start("thread_and_fork")
    profile = observe(family)
    child = int(family.read_line())
    pids = (family.pid, family.pid, child)
    periods = [profile.period(pid=pid, comm="thread_and_fork", dso="thread_and_fork", symbol=name)
               for pid, name in zip(pids, FAMILY)]
    assert periods == approx([sum(periods) / 3] * 3, rel=0.25)
    assert profile.values("tid", pid=family.pid, symbol="founder") == {family.pid}
    assert family.pid not in profile.values("tid", symbol="late_thread")


def test_a_command_brings_its_children(ktop, workloads):
    assert ktop.profile("--", workloads.build("thread_and_fork")).values("symbol") >= set(FAMILY)


def test_no_inherit_with_a_command(ktop, workloads):
    symbols = ktop.profile("-i", "--", workloads.build("thread_and_fork")).values("symbol")
    assert symbols & set(FAMILY) == {"founder"}


def test_no_inherit_with_a_process(ktop, workloads):
    symbols = ktop.follow(workloads.start("thread_and_fork"), "-i").values("symbol")
    assert symbols & set(FAMILY) == {"founder"}


def test_exec(observe, workloads):
    # Without PIE both programs lie at the same addresses, so a stale mapping gives wrong names.
    fixed = ["-no-pie"]
    relay = workloads.start(workloads.build("spin_then_exec", fixed),
                            workloads.build("chain", fixed), 200)
    profile = observe(relay)
    assert profile.share("before_exec", pid=relay.pid, comm="spin_then_exec",
                         dso="spin_then_exec") > 90
    assert profile.share("inner", pid=relay.pid, comm="chain", dso="chain") > 90
    assert not profile.rows(pid=relay.pid, comm="chain", dso="spin_then_exec")


def test_dlopen(observe, workloads):
    loader = workloads.start("loader", workloads.build("plugin", ["-shared", "-fPIC"]))
    profile = observe(loader)
    assert profile.share("plugin_work", pid=loader.pid) > 80
    assert profile.values("dso", pid=loader.pid, symbol="plugin_work") == {"plugin"}


def test_rename_leaves_past_samples_alone(observe, workloads):
    task = workloads.start("rename", "new name")
    profile = observe(task)
    assert profile.values("comm", pid=task.pid, symbol="before_rename") == {"rename"}
    assert profile.values("comm", pid=task.pid, symbol="after_rename") == {"new name"}


@pytest.mark.parametrize("main_exits", [0, 1], ids=["main sleeps", "main has exited"])
def test_threads_from_before(ktop, workloads, main_exits):
    threads = workloads.start("threads", main_exits)
    threads.read_line()
    if main_exits:
        status = Path(f"/proc/{threads.pid}/status")
        wait_until(lambda: "zombie" in status.read_text(), "the main thread to exit")
    run = ktop.watch("-p", threads.pid)
    run.until_samples(50, symbol="first_thread").until_samples(50, symbol="second_thread")
    assert run.status is None


def test_the_end_of_the_target_ends_the_run(ktop, workloads):
    chain = workloads.start("chain")
    run = ktop.watch("-p", chain.pid)
    chain.process.kill()
    assert any(word in run.wait().stderr for word in ("ended", "exited")), run.stderr


def test_the_run_lasts_until_the_last_target_ends(ktop, workloads):
    first, last = workloads.start("chain"), workloads.start("split")
    run = ktop.watch("-p", f"{first.pid},{last.pid}")
    first.process.kill()
    first.process.wait()
    run.until_samples(run.profile.samples(comm="split") + 400, comm="split")
    assert run.status is None
    last.process.kill()
    run.wait()
