"""Code that has no frame and no CFI keeps its caller, or its stack is marked."""

import subprocess

import pytest

from harness import (FRAME_POINTERS, NO_FRAME_POINTERS, needs_program, needs_sampling,
                     needs_whole_system)

pytestmark = needs_sampling

DWARF = ("--call-graph=dwarf,8192",)
LIBUNWIND = (*DWARF, "--unwinder=libunwind")
FP = ("--call-graph=fp",)
CALLS = ("main", "outer", "middle")

each_method = pytest.mark.parametrize("method", [DWARF, LIBUNWIND, FP],
                                      ids=["cached", "libunwind", "fp"])
each_mode = pytest.mark.parametrize("method", [DWARF, FP], ids=["dwarf", "fp"])


@pytest.fixture
def stacks_of(ktop, workloads):
    def run(method, case, cflags=FRAME_POINTERS):
        return ktop.stacks("-e", "cpu-clock:u", "-F", 2000, *method, "--",
                           workloads.build("frameless", cflags), case, 60)

    return run


def shapes(stacks):
    """Each stack's mark, and its frames from main on."""
    assert stacks.total >= 20, stacks
    return {(stack.mark, stack.frames[stack.frames.index("main"):]) for stack in stacks}


def in_generated_code(stacks):
    return stacks.where(lambda stack: "outer" in stack.frames
                        and stack.frames[-1] not in CALLS)


@each_method
@pytest.mark.parametrize("case", ["leaf", "pushes", "prologue", "epilogue", "framed"])
def test_the_code_proves_the_caller(stacks_of, method, case):
    assert shapes(stacks_of(method, case).ending_in(case)) == {(None, (*CALLS, case))}


@each_method
def test_a_caller_without_a_frame(stacks_of, method):
    assert shapes(stacks_of(method, "calls_leaf").ending_in("leaf")) == \
        {(None, (*CALLS, "calls_leaf", "leaf"))}


def test_a_signal_trampoline_without_cfi(stacks_of):
    stacks = stacks_of(["--call-graph=dwarf,32768"], "signal").ending_in("leaf")
    assert {(mark, frames[:4], frames[5:]) for mark, frames in shapes(stacks)} == \
        {(None, (*CALLS, "trips"), ("handler", "leaf"))}


@needs_whole_system
@each_method
def test_the_kernels_sigreturn_skips_no_caller_unmarked(ktop, workloads, method):
    stacks = ktop.stacks("-e", "cpu-clock", "-F", 4000, *method, "--",
                         workloads.build("frameless", FRAME_POINTERS), "raises", 150)
    returning = stacks.where(lambda stack: any("rt_sigreturn" in name for name in stack.frames))
    assert returning.total >= 10, stacks
    right = returning.where(lambda stack: "raise" in stack.frames or (method == FP and stack.mark))
    # For a few instructions, the kernel has restored only some of the registers.
    assert right.total >= 0.9 * returning.total, returning


def test_a_program_with_neither_cfi_nor_frame_pointers(stacks_of):
    stacks = stacks_of(DWARF, "leaf", (*NO_FRAME_POINTERS, "-g0",
                                       "-fno-asynchronous-unwind-tables"))
    assert shapes(stacks.ending_in("leaf")) == {(None, (*CALLS, "leaf"))}


@each_mode
def test_code_that_proves_nothing_is_marked(stacks_of, method):
    stacks = stacks_of(method, "obscure").ending_in("obscure")
    assert ("[broken]", ("main", "outer", "obscure")) in shapes(stacks)
    assert all(stack.mark or "middle" in stack.frames for stack in stacks), stacks


@each_mode
@pytest.mark.parametrize("case", ["jit_leaf", "jit_pushes", "jit_prologue"])
def test_generated_code_without_a_frame_is_marked(stacks_of, method, case):
    stacks = in_generated_code(stacks_of(method, case))
    assert {(mark, frames[:-1]) for mark, frames in shapes(stacks)} == {("[broken]", CALLS[:2])}


@each_mode
def test_a_generated_trampoline_without_a_frame_is_marked(stacks_of, method):
    stacks = stacks_of(method, "jit_calls").ending_in("helper")
    assert {(mark, frames[:2], len(frames)) for mark, frames in shapes(stacks)} == \
        {("[broken]", CALLS[:2], 4)}


@each_mode
def test_generated_code_with_a_frame_is_complete(stacks_of, method):
    stacks = in_generated_code(stacks_of(method, "jit_framed"))
    assert all(bool(stack.mark) != ("middle" in stack.frames) for stack in stacks), stacks
    assert stacks.where(lambda stack: not stack.mark).total >= max(20, 0.9 * stacks.total)


def test_a_perf_data_without_a_dump_is_marked(ktop, workloads, home):
    needs_program("perf")
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "2000", "-g", "-o",
                    home / "perf.data", workloads.build("frameless"), "leaf", "60"], check=True)
    assert shapes(ktop.stacks("--input", home / "perf.data").ending_in("leaf")) == \
        {("[broken]", ("main", "outer", "leaf"))}
