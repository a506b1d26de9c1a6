"""Stacks pass through frames that are hard to unwind, or say that they could not."""

import os
import shutil
import subprocess

import pytest

from harness import FRAME_POINTERS, NO_FRAME_POINTERS, ROOT, needs_program, needs_sampling

pytestmark = needs_sampling

DWARF = "--call-graph=dwarf,8192"
FP = "--call-graph=fp"
DEBUG_FRAME = (*NO_FRAME_POINTERS, "-fno-asynchronous-unwind-tables")

each_unwinder = pytest.mark.parametrize("unwinder", ["--unwinder=cached", "--unwinder=libunwind"])


@pytest.fixture
def stacks_of(ktop, workloads):
    def run(case, *flags, cflags=NO_FRAME_POINTERS):
        program = workloads.build("hard_frames", cflags)
        return ktop.stacks("-e", "cpu-clock:u", "-F", 2000, *flags, "--", program, case, 120)

    return run


def shape(stacks):
    """The one mark and list of frames that nearly all have. Others are in a prologue, say."""
    assert stacks.total >= 20, stacks
    usual = max(stacks, key=lambda stack: stack.count)
    assert usual.count >= 0.9 * stacks.total, stacks
    return usual.mark, usual.frames


def assert_whole(stacks, *calls):
    """Every stack is complete, and has these calls."""
    assert stacks.total >= 20, stacks
    for stack in stacks:
        assert (stack.mark, stack.frames[0]) == (None, "_start"), stack
        assert ";".join(("", *calls, "")) in ";".join((*stack.frames, "")), stack


@each_unwinder
@pytest.mark.parametrize("calls", [
    ("in_realigned", "realigned"),
    ("in_assembly", "saved_sp"),
    ("in_other_register", "other_register"),
    ("in_last_call", "last_call", "ends_in_call", "never_returns"),
    ("in_no_cfi", "no_cfi"),
], ids=lambda calls: calls[0])
def test_unusual_frames(stacks_of, unwinder, calls):
    assert_whole(stacks_of(calls[0], DWARF, unwinder).ending_in("work"), "main", *calls, "work")


@each_unwinder
def test_signal_handler(stacks_of, unwinder):
    stacks = stacks_of("in_handler", "--call-graph=dwarf,32768", unwinder).ending_in("work")
    assert_whole(stacks, "main", "in_handler", "trips")
    assert_whole(stacks, "last_handler", "handler", "work")


@each_unwinder
def test_sigaltstack_reaches_the_interrupted_function(stacks_of, unwinder):
    stacks = stacks_of("on_other_stack", "--call-graph=dwarf,32768", unwinder)
    mark, frames = shape(stacks.ending_in("work"))
    assert (mark, frames[0], frames[2:]) == \
        ("[truncated]", "trips", ("last_handler", "handler", "work"))


@each_unwinder
def test_sigaltstack_is_left_by_frame_pointers(stacks_of, unwinder):
    stacks = stacks_of("framed_on_other_stack", "--call-graph=dwarf,32768", unwinder,
                       cflags=FRAME_POINTERS)
    _, frames = shape(stacks.ending_in("work"))
    assert frames[1:4] == ("main", "framed_on_other_stack", "trips_in_frame")


@each_unwinder
def test_vdso(stacks_of, unwinder):
    stacks = stacks_of("in_vdso", DWARF, unwinder)
    in_vdso = stacks.where(lambda stack: "clock_gettime" in ";".join(stack.frames[:-1]))
    assert_whole(in_vdso, "main", "in_vdso")


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_plt(ktop, workloads, linker):
    needs_program(f"ld.{linker}")
    program = workloads.build("hard_frames", (*NO_FRAME_POINTERS, f"-fuse-ld={linker}"))
    stacks = ktop.stacks(DWARF, "--", program, "in_plt", 200).ending_in("getpagesize@plt")
    assert_whole(stacks, "main", "in_plt", "getpagesize@plt")


@pytest.fixture
def digests(ktop, workloads):
    def run(*flags, **env):
        if not os.path.exists("/usr/include/openssl/sha.h"):
            pytest.skip("needs libssl-dev")
        program = workloads.build("digests", (*NO_FRAME_POINTERS, "-lcrypto"))
        return ktop.stacks("-e", "cpu-clock:u", DWARF, *flags, "--", program, 300, env=env)

    return run


@each_unwinder
def test_libcrypto(digests, unwinder):
    stacks = digests(unwinder, OPENSSL_ia32cap=":~0x20")  # no AVX2
    whole = stacks.through("digest").where(lambda stack: not stack.mark)
    assert_whole(whole, "main", "digest")
    assert whole.total >= 0.9 * stacks.total, stacks


def test_libcrypto_gives_no_false_callers(digests):
    """With AVX2 it keeps its CFA below the stack pointer, which the kernel does not copy."""
    stacks = digests()
    true = stacks.where(lambda stack: "digest" in stack.frames
                        or (stack.mark == "[truncated]" and len(stack.frames) == 1))
    assert true.total >= 0.9 * stacks.total > 0, stacks


@pytest.mark.parametrize("packing", ["none", "zlib", "zlib-gnu", "zstd"])
def test_debug_frame_alone(ktop, workloads, home, packing):
    program = home / "hard_frames"
    subprocess.run(["objcopy", f"--compress-debug-sections={packing}",
                    workloads.build("hard_frames", DEBUG_FRAME), program], check=True)
    stacks = ktop.stacks(DWARF, "--", program, "in_realigned", 120)
    assert_whole(stacks.ending_in("work"), "main", "in_realigned", "realigned", "work")


def test_debug_frame_in_a_debug_file(ktop, workloads, home):
    built, program = workloads.build("chain", DEBUG_FRAME), home / "chain"
    subprocess.run(["objcopy", "--only-keep-debug", built, f"{program}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", built,
                    program], check=True)
    assert_whole(ktop.stacks(DWARF, "--", program, 120).ending_in("inner"), "main")


def test_go(ktop, home):
    needs_program("go")
    subprocess.run(["go", "build", "-o", home / "nested", ROOT / "tests/workloads/nested_calls.go"],
                   check=True, env={**os.environ, "GOCACHE": str(home / "cache")})
    stacks = ktop.stacks(DWARF, "--", home / "nested").ending_in("main.inner")
    mark, frames = shape(stacks)
    # main.inner builds no frame, so frame pointers would leave out main.outer.
    assert (mark, frames[1:]) == (None, ("runtime.main", "main.main", "main.outer", "main.inner"))


def test_no_section_headers(ktop, workloads, home):
    program = shutil.copy(workloads.build("chain", NO_FRAME_POINTERS), home)
    with open(program, "r+b") as file:
        for offset, size in (0x28, 8), (0x3c, 4):  # e_shoff; e_shnum and e_shstrndx
            file.seek(offset)
            file.write(bytes(size))
    stacks = ktop.stacks("-e", "cpu-clock:u", DWARF, "--", program, 200)
    whole = stacks.where(lambda stack: not stack.mark and len(stack.frames) >= 7)
    assert whole.total >= 0.9 * stacks.total > 0, stacks


@each_unwinder
def test_the_chain_goes_on_past_the_dump(stacks_of, unwinder):
    stacks = stacks_of("in_large_frames", DWARF, unwinder, cflags=FRAME_POINTERS)
    _, frames = shape(stacks.ending_in("work"))
    assert frames[-23:] == ("main", "in_large_frames", *["large_frame"] * 20, "work")


def test_the_chain_is_left_where_it_skips_a_caller(stacks_of):
    stacks = stacks_of("in_frameless", DWARF, cflags=FRAME_POINTERS)
    assert shape(stacks.ending_in("work")) == \
        ("[truncated]", ("frameless", "in_large_frames", *["large_frame"] * 20, "work"))


def test_no_chain_is_joined_without_frame_pointers(stacks_of):
    assert shape(stacks_of("in_large_frames", DWARF).ending_in("work")) == \
        ("[truncated]", ("large_frame", "large_frame", "work"))


@pytest.mark.parametrize("method", [DWARF, FP])
def test_a_false_frame_record_gives_no_frames(stacks_of, method):
    stacks = stacks_of("in_misleading", method, cflags=FRAME_POINTERS)
    assert shape(stacks.ending_in("work")) == ("[broken]", ("misleads", "work"))


def test_fp_mode_without_frame_pointers_is_broken(ktop, workloads):
    stacks = ktop.stacks(FP, "--", workloads.build("chain", NO_FRAME_POINTERS), 120)
    assert shape(stacks.ending_in("inner")) == ("[broken]", ("inner",))


def test_fp_mode_marks_a_skipped_caller(stacks_of):
    mark, frames = shape(stacks_of("in_frameless", FP, cflags=FRAME_POINTERS).ending_in("work"))
    assert (mark, frames[1:4]) == ("[broken]", ("main", "frameless", "in_large_frames"))


def test_fp_mode_gives_no_garbage_in_a_static_program(ktop, workloads):
    """There the register points to a table of functions, which looks like a frame record."""
    stacks = ktop.stacks(FP, "--", workloads.build("chain", (*NO_FRAME_POINTERS, "-static")), 120)
    assert shape(stacks.ending_in("inner")) == ("[broken]", ("inner",))


def test_fp_mode_completes_threads(ktop, workloads):
    stacks = ktop.stacks(FP, "--", workloads.build("thread_and_fork")).ending_in("late_thread")
    assert shape(stacks)[0] is None


def test_fp_mode_takes_no_endless_function_for_the_start(stacks_of):
    assert shape(stacks_of("in_never_ending", FP, cflags=FRAME_POINTERS).ending_in("work")) == \
        ("[broken]", ("never_ends", "last_work", "work"))


def test_fp_mode_with_frame_pointers_is_complete(stacks_of):
    mark, frames = shape(stacks_of("in_realigned", FP, cflags=FRAME_POINTERS).ending_in("work"))
    assert (mark, frames[-4:]) == (None, ("main", "in_realigned", "realigned", "work"))


@each_unwinder
def test_cfi_that_loops(stacks_of, unwinder):
    assert shape(stacks_of("in_endless_cfi", DWARF, unwinder).ending_in("work")) == \
        ("[broken]", ("endless_cfi", "work"))
