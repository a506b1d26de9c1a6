"""Go's stacks are followed across its stack switches, stripped or not, and gain no false frame."""

import pytest

from harness import needs_sampling

pytestmark = needs_sampling

DWARF = "--call-graph=dwarf,8192"
FP = "--call-graph=fp"
MAIN = ("runtime.goexit", "runtime.main", "main.main")
ROOTS = {"runtime.goexit", "runtime.mstart", "runtime.mcall", "runtime.rt0_go"}

each_method = pytest.mark.parametrize("method", [DWARF, FP])


@pytest.fixture(params=[(), ("-ldflags=-s -w",)], ids=["plain", "stripped"])
def stacks_of(ktop, workloads, request):
    program = workloads.build_go("stack_switches", request.param)
    return lambda case, *flags: ktop.stacks("-e", "cpu-clock:u", "-F", 2000, *flags, "--",
                                            program, case)


def names(stack):
    return tuple(frame.removesuffix(".abi0") for frame in stack.frames)


def assert_mostly_whole(stacks, *calls, share=0.9):
    whole = stacks.where(lambda stack: not stack.mark and names(stack)[:len(calls)] == calls)
    assert whole.total >= share * stacks.total and stacks.total >= 20, stacks


@each_method
def test_prologues_and_leaves(stacks_of, method):
    stacks = stacks_of("calls", method)
    assert_mostly_whole(stacks.ending_in("main.small"), *MAIN, "main.inCalls", "main.small",
                        share=1)
    assert_mostly_whole(stacks.ending_in("main.leaf"), *MAIN, "main.inCalls", "main.small",
                        "main.leaf", share=1)


@each_method
def test_the_clock_is_read_on_another_stack(stacks_of, method):
    stacks = stacks_of("clock", method).where(lambda stack: "time.now" in names(stack))
    assert_mostly_whole(stacks, *MAIN, "main.inClock", share=0.9 if method == DWARF else 0.5)


@pytest.mark.parametrize("unwinder", ["--unwinder=cached", "--unwinder=libunwind"])
def test_c_is_unwound_up_to_its_go_callers(stacks_of, unwinder):
    stacks = stacks_of("c", DWARF, unwinder)
    in_c = stacks.where(lambda stack: "runtime.asmcgocall" in names(stack)[:-2])
    assert in_c.total >= 0.8 * stacks.total, stacks
    assert_mostly_whole(in_c, *MAIN, "main.inC", "main._Cfunc_c_outer", "runtime.cgocall",
                        "runtime.asmcgocall")


@each_method
def test_the_collector_has_no_false_callers(stacks_of, method):
    stacks = stacks_of("collector", method).where(lambda stack: "runtime.gcDrain" in stack.frames)
    assert_mostly_whole(stacks, "runtime.goexit", "runtime.gcBgMarkWorker", "runtime.systemstack",
                        share=0.9 if method == DWARF else 0.5)
    for stack in stacks:
        assert stack.mark or names(stack)[0] in ROOTS, stack
        assert "runtime.newproc" not in names(stack), stack
