"""A wait on a futex is a lock or a condition, by what called it; else it is just a futex."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import (NO_FRAME_POINTERS, ROOT, Profile, needs_program, needs_whole_system,
                     wait_until)
from harness.processes import thread_files

pytestmark = needs_whole_system

KEYS = ("--off-cpu", "-s", "comm,state,wait")
each_mode = pytest.mark.parametrize("mode", [(), ("-g",), ("--call-graph=fp",)],
                                    ids=["flat", "dwarf", "fp"])


def main_reasons(profile, comms):
    """What each thread spends most of its blocked time on."""
    return {comm: max(profile.values("wait", comm=comm, state="blocked"), default=None,
                      key=lambda wait: profile.period(comm=comm, wait=wait)) for comm in comms}


def until_asleep(workload, comms):
    def asleep():
        stats = "".join(thread_files(workload.pid, "stat").values())
        return all(f"({comm}) S " in stats for comm in comms)

    wait_until(asleep, "sleeping threads")


def reasons_of_sleepers(ktop, workload, comms, *args):
    until_asleep(workload, comms)
    return main_reasons(ktop.profile(*KEYS, *args, "-p", workload.pid, "--duration", 0.2), comms)


@each_mode
def test_an_idle_pool_is_no_lock_whenever_it_began(ktop, workloads, mode):
    expected = {"mutex": "lock", "rwlock": "lock", "pool": "condition", "barrier": "condition",
                "semaphore": "futex"}
    workload = workloads.start(workloads.build("futexes", NO_FRAME_POINTERS))
    run = ktop.watch(*KEYS, *mode, "-p", workload.pid)
    workload.go()
    run.until(lambda: main_reasons(Profile(run.profile.reports[-1:]), expected) == expected,
              expected)
    assert not run.stop().profile.rows(comm="pool", wait="lock")
    assert reasons_of_sleepers(ktop, workload, expected, *mode) == expected


def test_rust(ktop, workloads):
    expected = {"mutex": "lock", "rwlock": "lock", "condvar": "condition", "channel": "condition"}
    workload = workloads.start(workloads.build_rust("waits"))
    assert reasons_of_sleepers(ktop, workload, expected) == expected
    assert reasons_of_sleepers(ktop, workload, expected, "-g", "--no-demangle") == expected


def test_the_gil_is_a_lock(ktop, workloads):
    script = ("import threading\n"
              "def spin():\n"
              "    while True: pass\n"
              "threading.Thread(target=spin).start()\n"
              "print('ready', flush=True)\n"
              "spin()")
    python = workloads.start(Path(sys.executable), "-c", script)
    profile = ktop.profile(*KEYS, "-p", python.pid, "--duration", 0.4)
    assert profile.period(wait="lock") > profile.period(state="blocked") / 2
    assert not profile.rows(wait="condition")


def test_a_thread_that_has_left_its_goroutine_cannot_tell(ktop, workloads):
    workload = workloads.start(workloads.build_go("go_deadlock"))
    workload.go()
    workload.expect("locked")
    profile = ktop.profile(*KEYS, "-p", workload.pid, "--duration", 0.2)
    assert profile.rows(wait="futex")


def test_java_locks_stay_locks_on_a_condition_variable(ktop, workloads, home, request):
    needs_program("javac")
    subprocess.run(["javac", "-d", home, ROOT / "tests/workloads/Waits.java"], check=True)
    java = workloads.start(Path("java"), "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                           "-XX:CompileCommand=quiet", "-XX:+PreserveFramePointer",
                           "-XX:CompileCommand=compileonly,java.util.concurrent.*::*",
                           "-cp", home, "Waits")
    request.addfinalizer(lambda: Path(f"/tmp/perf-{java.pid}.map").unlink(missing_ok=True))
    expected = {"monitor": "lock", "wait": "condition", "sleep": "sleep",
                "reentrant": "futex", "latch": "futex", "pool": "futex"}
    assert reasons_of_sleepers(ktop, java, expected, "--runtimes=off") == expected

    expected.update(reentrant="lock", latch="condition", pool="condition")
    assert reasons_of_sleepers(ktop, java, expected) == expected
    subprocess.run(["jcmd", str(java.pid), "Compiler.perfmap"], check=True)
    for mode in ("--runtimes=off",), ("--runtimes=off", "-g"), ("-g",):
        assert reasons_of_sleepers(ktop, java, expected, *mode) == expected
