"""A target with too many threads for per-task events is sampled by CPU, and means the same."""

import gzip
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from harness import NO_FRAME_POINTERS, NOBODY, needs_whole_system, wait_until

pytestmark = needs_whole_system

THREADS = 2100
FAMILY = ("founder", "late_thread", "late_child")
BY_TASK = ("--sort", "pid,tid,comm,symbol")
NOTICE = "sampled by CPU and filtered"


@pytest.fixture
def crowded(workloads):
    """Starts a workload that has so many more threads, all asleep."""
    library = workloads.build("idle_threads", ["-shared", "-fPIC"])

    def start(program, *args, threads=THREADS):
        return workloads.start(program, *args,
                               under=["env", f"LD_PRELOAD={library}", f"IDLE_THREADS={threads}"])
    return start


def test_descriptors_stay_few_and_ktop_says_why(ktop, workloads, crowded):
    target = crowded("chain")
    workloads.start("split")
    run = ktop.watch("-g", "-p", target.pid, *BY_TASK).until_samples(100, symbol="inner")
    assert len(os.listdir(f"/proc/{run.pid}/fd")) < 100 + 20 * os.cpu_count()
    assert run.stop().profile.values("pid") == {target.pid}
    assert f"{NOTICE}: the target's {THREADS + 1} threads" in run.stderr


def test_a_small_target_keeps_events_of_its_own(ktop, workloads):
    assert NOTICE not in ktop.watch("-v", "-p", workloads.start("chain").pid).stop().stderr


def test_a_low_limit_on_open_files_is_a_budget_too(ktop, crowded):
    limit = 100 + 20 * os.cpu_count()
    run = ktop.watch("-p", crowded("chain", threads=limit).pid,
                     under=["prlimit", f"--nofile={limit}"])
    assert NOTICE in run.until_samples(20, symbol="inner").stop().stderr


def test_later_threads_and_children_and_the_end(ktop, crowded):
    family = crowded("thread_and_fork")
    run = ktop.watch("-p", family.pid, *BY_TASK)
    family.go()
    profile = run.wait().profile
    child = int(family.read_line())
    periods = [profile.period(pid=pid, symbol=name)
               for pid, name in zip((family.pid, family.pid, child), FAMILY)]
    assert periods == approx([sum(periods) / 3] * 3, rel=0.25)
    assert profile.values("pid") == {family.pid, child}
    assert NOTICE in run.stderr and "the target has ended" in run.stderr
    assert "tasks end between two samples" not in run.stderr


def test_no_inherit(ktop, crowded):
    family = crowded("thread_and_fork")
    run = ktop.watch("-i", "-p", family.pid)
    family.go()
    assert run.wait().profile.values("symbol") & set(FAMILY) == {"founder"}
    assert NOTICE in run.stderr


def test_one_thread(ktop, crowded):
    tid = int(crowded("threads").read_line())
    run = ktop.watch("-t", tid, *BY_TASK).until_samples(100, symbol="first_thread").stop()
    assert run.profile.values("tid") == {tid}
    assert NOTICE in run.stderr


def test_an_exec_and_a_child_that_outlives_the_target(ktop, workloads, crowded):
    script = f"({workloads.build('chain')} 300 > /dev/null; true) & exit"
    relay = crowded("spin_then_exec", "/bin/sh", "-c", script)
    run = ktop.watch("-p", relay.pid, *BY_TASK)
    relay.go()
    profile = run.wait().profile
    assert profile.samples(pid=relay.pid, symbol="before_exec")
    assert profile.period(symbol="inner") > 0.5 * profile.period(symbol="before_exec")
    assert NOTICE in run.stderr


def test_a_child_whose_fork_record_was_lost(ktop, workloads, crowded):
    chain = workloads.build("chain")
    shell = crowded(Path(shutil.which("bash")), "-c", f"echo ready; read; {chain} 20000; true")
    run = ktop.watch("-p", shell.pid, *BY_TASK)
    run.process.send_signal(signal.SIGSTOP)
    # Renames fill the ring for such records on every CPU.
    for cpu in os.sched_getaffinity(0):
        subprocess.run(["taskset", "-c", str(cpu), "bash", "-c",
                        "for i in {1..12000}; do printf x; done > /proc/self/comm"], check=True)
    shell.go()
    shell.expect("ready")
    run.process.send_signal(signal.SIGCONT)
    run.until_samples(50, symbol="inner").stop()
    assert run.profile.values("pid") - {shell.pid} == run.profile.values("pid", symbol="inner")
    assert NOTICE in run.stderr and "records of tasks and mappings were lost" in run.stderr


def test_waits(ktop, workloads, crowded):
    target = crowded("waiter", "mix")
    workloads.start("waiter", "crowd")
    run = ktop.watch("--off-cpu", "-p", target.pid, "--sort", "pid,comm,state,wait")
    target.go()
    taken = dict(zip(("sleep", "poll", "lock"), map(int, target.read_line().split())))
    profile = run.wait().profile
    assert profile.values("pid") == {target.pid}
    assert profile.period(comm="mixer") / 1000 >= 0.95 * sum(taken.values())
    assert profile.values("wait", comm="mixer") >= set(taken)
    assert profile.period(comm="idle") / 1e9 > 0.8 * THREADS * profile.total("seconds")
    assert NOTICE in run.stderr


def test_a_trace_names_no_other_task(ktop, workloads, crowded):
    target = crowded("chain")
    workloads.start("split", under=["taskset", "-c", min(os.sched_getaffinity(0))])
    os.sched_setaffinity(target.pid, {min(os.sched_getaffinity(0))})
    run = ktop.start("--trace", "--switch-events", "-e", "cpu-clock", "-p", target.pid)
    run.until(lambda: run.stdout.count("switch") > 20, "switches").stop()
    assert "chain" in run.stdout and "split" not in run.stdout
    assert NOTICE in run.stderr


def test_other_programs_are_neither_recorded_nor_opened(ktop, workloads, crowded):
    target = crowded("chain")
    secret = Path(shutil.copy(workloads.build("split"), ktop.home / "bystander"))
    run = ktop.watch("-g", "-p", target.pid, "--record", "history")
    workloads.start(secret)
    # From here on, any read of the file moves its access time.
    os.utime(secret, (1, 2))
    run.until_samples(run.profile.samples() + 300).stop()
    recorded = b"".join(gzip.decompress(file.read_bytes())
                        for file in (ktop.home / "history").glob("*.gz"))
    assert b"inner" in recorded and b"bystander" not in recorded and b"sixty" not in recorded
    assert secret.stat().st_atime == 1
    assert NOTICE in run.stderr


def test_a_setuid_child_is_sampled(ktop, setuid_chain, crowded):
    shell = crowded(Path(shutil.which("bash")), "-c",
                    f"echo ready; read; {setuid_chain(NOBODY)} 200; true")
    run = ktop.watch("-p", shell.pid)
    shell.go()
    assert run.wait().profile.share("inner", comm="chain") > 80
    assert "setuid" not in run.stderr


def test_stacks_on_demand(terminal, workloads, crowded):
    target = crowded(workloads.build("chain", NO_FRAME_POINTERS))
    workloads.start("split")
    terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", target.pid)
    terminal.until(NOTICE)
    terminal.until(r" inner$")
    terminal.press("3")
    terminal.until(r"\bouter\b")
    assert "split" not in terminal.text()


def test_the_end_of_a_process_whose_main_thread_had_exited(ktop, workloads, crowded):
    target = crowded("threads", 1)
    target.read_line()
    status = Path(f"/proc/{target.pid}/status")
    wait_until(lambda: "zombie" in status.read_text(), "the main thread to exit")
    run = ktop.watch("-p", target.pid).until_samples(20, symbol="first_thread")
    target.process.kill()
    assert NOTICE in run.wait().stderr
