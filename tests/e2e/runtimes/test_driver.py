"""What holds for every interpreter: finding its processes, and merging the two stacks."""

import pytest

from harness import ROOT, needs_whole_system
from harness.interpreters import Interpreter, as_stacks, assert_paths, record_script, thorough

pytestmark = needs_whole_system

SOURCES = ROOT / "tests/workloads/python"
SCENES = SOURCES / "processes.py"
LOOP = "_PyEval_EvalFrameDefault"
FAST = ("-e", "cpu-clock", "-F", 4999)


@pytest.fixture
def python():
    return Interpreter("python", "debian").path


def test_a_run_on_a_process_has_names_from_its_first_sample(ktop, workloads, python):
    pid = workloads.start(python, SOURCES / "paths.py").pid
    assert_paths(ktop.stacks(*FAST, "-g", "-p", pid, "--duration", 0.2), "main", 0.99)


def test_a_stack_from_before_the_walker_is_marked(ktop, python):
    stacks = ktop.stacks(*FAST, "-g", "--", python, "-Sc", "for _ in range(1000000): pass")
    early = stacks.through(LOOP)
    assert early and all(stack.mark for stack in early), early


@pytest.mark.parametrize("method", ["dwarf,4096", "fp"])
def test_script_frames_outlast_the_native_ones(ktop, workloads, python, method):
    pid = workloads.start(python, SCENES, "deep").pid
    stacks = ktop.stacks(*FAST, f"--call-graph={method}", "-p", pid, "--duration", 0.2)
    assert stacks.through("spin").total > 0.5 * stacks.total
    for stack in stacks.through("spin"):
        assert stack.mark
        assert [name for name in stack.frames if name in ("<module>", "deep", "nest", "spin")] == \
            ["<module>", "deep", *151 * ["nest"], "spin"]


def test_children_that_exit_at_once_have_names_and_files(ktop, workloads, python):
    pid = workloads.start(python, SCENES, "brief_children").pid
    samples = record_script(ktop, "python", "-g", "-p", pid, count=1000)
    served = [frame for sample in samples for frame in sample.frames if frame.name == "serve_one"]
    assert served
    assert {frame.file for frame in served} == {str(SCENES)}
    stacks = as_stacks(samples)
    assert stacks.through("serve_one").total > 5 * stacks.through(LOOP).total


def test_hundreds_of_workers_are_named(ktop, workloads, python):
    master = workloads.start(python, SCENES, "many_workers")
    run = ktop.watch(*FAST, "-p", master.pid, "--sort", "pid,symbol")
    master.go()
    run.until(lambda: len(run.profile.values("pid", symbol="spin")) > 280, "their names").stop()


@thorough
def test_a_process_beyond_the_limit_is_marked(ktop, workloads):
    perl = Interpreter("perl", "debian").path
    master = workloads.start(perl, ROOT / "tests/workloads/perl/crowd.pl", 4400)
    run = ktop.watch(*FAST, "-g", "--no-children", "-p", master.pid, "--sort", "pid,comm",
                     "--record", "crowd")
    master.go()
    run.until(lambda: len(run.profile.values("pid")) > 4300, "the workers")
    master.go()
    run.until_samples(500, comm="latecomer").stop()
    stacks = ktop.stacks("--input", "crowd", "--comms", "latecomer").through("Perl_runops_standard")
    assert stacks.total > 400 and all(stack.mark for stack in stacks), stacks


def test_a_process_is_found_while_it_is_in_the_kernel(ktop, workloads, python, cgroup):
    """In a pid namespace of its own, and by a chain of frame pointers that ends in libc."""
    workloads.start(python, SCENES, "in_kernel", under=[
        "sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec unshare -pf --kill-child "$@"', "-"])
    samples = record_script(ktop, "python", "--call-graph=fp", "-G", cgroup.name, count=300)
    assert sum("in_kernel" in sample.names for sample in samples) > 0.9 * len(samples)


def test_after_exec_the_process_has_only_its_new_language(ktop, workloads, python):
    perl = Interpreter("perl", "debian").path
    process = workloads.start(python, SCENES, "then_perl", perl)
    run = ktop.watch(*FAST, "-p", process.pid, "--sort", "comm,dso,symbol")
    process.go()
    profile = run.until_samples(100, symbol="main::in_perl").stop().profile
    assert profile.samples(comm="python3", dso="[python]", symbol="spin")
    assert not profile.samples(comm="perl", dso="[python]")
    assert not profile.samples(comm="python3", dso="[perl]")
