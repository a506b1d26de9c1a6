"""Stacks are whole in fibers, in musl, and while Go grows them."""

import platform

import pytest

from harness import FRAME_POINTERS, NO_FRAME_POINTERS, needs_sampling, needs_whole_system

pytestmark = [needs_sampling,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")]

SAMPLING = ("-e", "cpu-clock:u", "-F", 2000)
DWARF = "--call-graph=dwarf,8192"
FIBERS = {(f"{kind}_fiber", "work") for kind in ("ucontext", "null", "function", "assembly")}


def shapes(stacks):
    return {(stack.mark, stack.frames) for stack in stacks}


@pytest.mark.parametrize("flags", [NO_FRAME_POINTERS, (*FRAME_POINTERS, "-static")],
                         ids=["dynamic", "static"])
def test_a_fiber_is_whole_at_its_entry(ktop, workloads, flags):
    stacks = ktop.stacks(*SAMPLING, DWARF, "--", workloads.build("fiber_kinds", flags))
    assert shapes(stacks.ending_in("work")) == \
        {(None, frames) for frames in {*FIBERS, ("call_on_stack", "stub_fiber", "work")}}


def test_a_fiber_by_frame_pointers(ktop, workloads):
    stacks = ktop.stacks(*SAMPLING, "--call-graph=fp", "--", workloads.build("fiber_kinds"))
    assert shapes(stacks.ending_in("ucontext_fiber", "work")) == \
        {(None, ("ucontext_fiber", "work"))}


@pytest.mark.parametrize("flags", [(), ("-static", "-g0", "-fno-asynchronous-unwind-tables")],
                         ids=["dynamic", "static"])
def test_musl_keeps_its_callers(ktop, workloads, flags):
    program = workloads.build("libc_calls", flags, "musl-gcc")
    stacks = ktop.stacks(*SAMPLING, DWARF, "--", program)
    sorting = stacks.through("sort")
    assert sorting.total >= 0.9 * stacks.total, stacks
    ours = {"_start", "main", "raise", "handler", "routine"}
    assert {(stack.mark, tuple(frame for frame in stack.frames if frame in ours))
            for stack in sorting} == {(None, ("_start", "main")), (None, ("routine",)),
                                      (None, ("_start", "main", "raise", "handler"))}
    # setjmp has no size, and lies before the signal trampoline.
    assert not stacks.through("setjmp"), stacks


@pytest.mark.parametrize("method", [DWARF, "--call-graph=fp"])
def test_glibcs_signal_trampoline_has_its_name(ktop, workloads, method):
    program = workloads.build("libc_calls", (*FRAME_POINTERS, "-static"))
    stacks = ktop.stacks(*SAMPLING, method, "--", program).through("handler")
    assert {stack.frames[stack.frames.index("handler") - 1] for stack in stacks} == {"__restore_rt"}


@needs_whole_system
def test_musl_waits_with_its_callers(ktop, workloads):
    stacks = ktop.stacks("--off-cpu", DWARF, "--", workloads.build("libc_calls", (), "musl-gcc"))
    assert {(stack.mark, stack.frames[2:5]) for stack in stacks.through("nanosleep")} == \
        {(None, ("routine", "usleep", "nanosleep"))}


@needs_whole_system
@pytest.mark.parametrize("method", [DWARF, "--call-graph=fp"])
def test_a_growing_stack_has_its_own_goroutine(ktop, workloads, method):
    program = workloads.build_go("growing_stacks", ("-ldflags=-s -w",))
    stacks = ktop.stacks(*SAMPLING, method, "--", program).through("runtime.copystack")
    paths = set()
    for stack in stacks.where(lambda stack: not stack.mark):
        frames = [frame.removesuffix(".abi0") for frame in stack.frames]
        callers = frames[:frames.index("runtime.morestack")]
        assert callers[0] == "runtime.goexit", stack
        if {"main.left", "main.right"} & set(callers):
            paths.add((callers[2], *set(callers[3:])))
    assert paths == {("main.viaLeft", "main.left"), ("main.viaRight", "main.right")}, stacks
