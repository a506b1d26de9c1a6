"""Stacks hold the calls that were made, by frame pointer and by DWARF with either unwinder."""

from collections import namedtuple

import pytest
from pytest import approx

from harness import FRAME_POINTERS, NO_FRAME_POINTERS, needs_sampling, needs_whole_system

pytestmark = needs_sampling

Method = namedtuple("Method", "flags cflags")

FP = Method(["--call-graph=fp"], FRAME_POINTERS)
CACHED = Method(["--call-graph=dwarf,8192", "--unwinder=cached"], NO_FRAME_POINTERS)
LIBUNWIND = Method(["--call-graph=dwarf,8192", "--unwinder=libunwind"], NO_FRAME_POINTERS)

each_method = pytest.mark.parametrize("method", [FP, CACHED, LIBUNWIND],
                                      ids=["fp", "cached", "libunwind"])
each_unwinder = pytest.mark.parametrize("method", [CACHED, LIBUNWIND], ids=["cached", "libunwind"])

CHAIN = ("main", "outer", "middle", "inner")


@pytest.fixture
def stacks_of(ktop, workloads):
    def run(method, name, *args, flags=()):
        return ktop.stacks(*method.flags, *flags, "--", workloads.build(name, method.cflags), *args)

    return run


def assert_nearly_all(part, whole):
    """A sample in a prologue has no frame of its own yet, so fp can miss a caller."""
    assert whole.total >= 30, whole
    assert part.total >= 0.97 * whole.total, whole


@each_method
def test_chain(stacks_of, method):
    stacks = stacks_of(method, "chain", 300).ending_in("inner")
    assert_nearly_all(stacks.ending_in(*CHAIN), stacks)


@each_unwinder
def test_dwarf_stacks_are_complete(stacks_of, method):
    stacks = stacks_of(method, "chain", 300).ending_in("inner")
    assert {(stack.comm, stack.mark, stack.frames[0]) for stack in stacks} == \
        {("chain", None, "_start")}


@each_method
def test_a_process_from_before(ktop, workloads, method):
    chain = workloads.start(workloads.build("chain", method.cflags))
    stacks = ktop.stacks(*method.flags, "-p", chain.pid, "--duration", 1).ending_in("inner")
    assert_nearly_all(stacks.ending_in(*CHAIN), stacks)


@each_unwinder
def test_threads_and_forked_children(stacks_of, method):
    stacks = stacks_of(method, "thread_and_fork")
    child, thread = stacks.ending_in("late_child"), stacks.ending_in("late_thread")
    assert_nearly_all(child.ending_in("main", "late_child"), child)
    assert_nearly_all(thread.where(lambda stack: not stack.mark and len(stack.frames) > 2), thread)


def test_plain_g_needs_no_frame_pointers(stacks_of):
    stacks = stacks_of(Method(["-g"], NO_FRAME_POINTERS), "chain", 300).ending_in("inner")
    assert_nearly_all(stacks.ending_in(*CHAIN), stacks)


def test_a_format_does_not_turn_stacks_on(ktop, workloads):
    stacks = ktop.stacks("--", workloads.build("chain"), 100)
    assert {len(stack.frames) for stack in stacks} == {1}


@needs_whole_system
@each_method
def test_kernel_and_user_are_joined(stacks_of, method):
    def joined(stack):
        in_kernel = [frame.endswith("_[k]") for frame in stack.frames]
        return in_kernel == sorted(in_kernel) and "main;kernel_half;" in ";".join(stack.frames)

    stacks = stacks_of(method, "zeroes", 400).through("vfs_read_[k]")
    assert_nearly_all(stacks.where(joined), stacks)


@each_method
@pytest.mark.parametrize("limit", [1, 2, 17])
def test_max_stack_keeps_exactly_the_innermost_frames(stacks_of, method, limit):
    stacks = stacks_of(method, "recursion", 40, 100, flags=["--max-stack", limit])
    assert max(len(stack.frames) for stack in stacks) == limit
    assert {(stack.mark, stack.frames) for stack in stacks.ending_in("bottom")} == \
        {("[truncated]", ("descend",) * (limit - 1) + ("bottom",))}


@needs_whole_system
@each_method
def test_max_stack_counts_kernel_frames_too(stacks_of, method):
    stacks = stacks_of(method, "zeroes", 200, flags=["--max-stack", 4])
    in_kernel = stacks.where(lambda stack: stack.frames[-1].endswith("_[k]"))
    assert max(len(stack.frames) for stack in in_kernel) == 4


@each_unwinder
def test_dwarf_goes_deeper_than_the_kernels_limit(stacks_of, method):
    stacks = stacks_of(method, "recursion", 200, 200).ending_in("bottom")
    assert_nearly_all(stacks.ending_in("main", *["descend"] * 200, "bottom"), stacks)


@each_unwinder
def test_a_stack_beyond_the_dump_is_marked(stacks_of, method):
    stacks = stacks_of(method, "recursion", 2000, 200, flags=["--max-stack", 4096])
    assert {(stack.mark, *set(stack.frames[:-1])) for stack in stacks.ending_in("bottom")} == \
        {("[truncated]", "descend")}


@each_method
def test_children_count_a_recursive_function_once(ktop, workloads, method):
    program = workloads.build("recursion", method.cflags)
    report, = ktop.profile(*method.flags, "-d", 60, "--", program, 20, 800).reports
    rows = {row["symbol"]: row for row in report["rows"]}
    assert rows["descend"]["self"] < 1
    assert rows["descend"]["children"] == approx(50, abs=5)
    assert rows["bottom"]["self"] == approx(50, abs=5)
    assert 95 < rows["main"]["children"] <= 100
    assert all(row["self"] <= row["children"] <= 100 for row in report["rows"])
    assert sum(report["stacks"].values()) == report["samples"]


def test_no_children_leaves_callers_out(ktop, workloads):
    profile = ktop.profile("-g", "--no-children", "--", workloads.build("chain"), 100)
    assert profile.values("symbol") & {"outer", "middle", "inner"} == {"inner"}


@pytest.mark.parametrize("flags, lines", [
    ([], []),
    (["-g"], ["type DWARF", "stack dump size 8192"]),
    (["--call-graph=fp"], ["type FP"]),
    (["--call-graph=dwarf,4096"], ["type DWARF", "stack dump size 4096"]),
], ids=["none", "-g", "fp", "dwarf,4096"])
def test_callchain_lines(ktop, flags, lines):
    said = ktop.run("-v", *flags, "true").stderr.splitlines()
    assert [line for line in said if line.startswith("callchain:")] == \
        [f"callchain: {line}" for line in lines]
    assert "callchain:" not in ktop.run(*flags, "true").stderr
