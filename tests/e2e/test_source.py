"""Inline frames and source lines, from DWARF in each form that toolchains give it."""

import shutil
import subprocess

import pytest

from harness import NO_FRAME_POINTERS, ROOT, needs_program, needs_sampling

pytestmark = needs_sampling

SOURCE = (ROOT / "tests/workloads/inlined.c").read_text().splitlines()


def line(mark):
    number, = (i for i, text in enumerate(SOURCE, 1) if f"line: {mark} " in text)
    return f"inlined.c:{number}"


def as_built(program, folder):
    return program


def split_off(program, folder):
    copy = shutil.copy(program, folder)
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", copy,
                    f"{copy}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-debug", f"--add-gnu-debuglink={copy}.debug", copy],
                   check=True)
    return copy


def shared_by_dwz(program, folder):
    needs_program("dwz")
    copy, twin = shutil.copy(program, folder), shutil.copy(program, folder / "twin")
    subprocess.run(["dwz", "-m", folder / "common.debug", copy, twin], check=True)
    assert b".gnu_debugaltlink" in open(copy, "rb").read()
    return copy


@pytest.mark.parametrize("compiler, flags, prepare", [
    ("gcc", [], as_built),
    ("gcc", ["-gdwarf-4", "-gz"], as_built),
    ("clang", [], as_built),
    ("gcc", [], split_off),
    ("gcc", [], shared_by_dwz),
])
def test_inlined_functions_are_frames_with_their_own_lines(ktop, workloads, home, compiler, flags,
                                                           prepare):
    program = prepare(workloads.build("inlined", [*NO_FRAME_POINTERS, *flags], compiler), home)
    profile = ktop.profile("-g", "--inline", "--sort=symbol,srcline", "-d", 60, program)
    children = {(row["symbol"], row["srcline"]): row["children"] for row in profile.rows()}
    in_leaf = children["leaf", line("leaf")]
    assert in_leaf > 40
    assert children["middle", line("middle")] == children["outer", line("call")] == in_leaf
    assert profile.samples(symbol="outer", srcline=line("own")) > 10
    assert profile.samples(symbol="middle") == 0


def test_folded_stacks_have_inline_frames_only_when_asked(ktop, workloads):
    program = workloads.build("inlined")
    assert ktop.stacks("-g", "--inline", program).ending_in("main", "outer", "middle", "leaf")
    plain = ktop.stacks("-g", program)
    assert plain.ending_in("main", "outer").total > 0.9 * plain.total
    assert not plain.through("leaf")


def test_lines_without_inline_frames_stay_in_the_real_function(ktop, workloads):
    profile = ktop.profile("--sort=symbol,srcfile,srcline", workloads.build("inlined"))
    assert profile.values("symbol", srcline=line("leaf")) == {"outer"}
    assert profile.values("srcfile", symbol="outer") == {"inlined.c"}
    assert profile.samples(srcline=line("leaf")) > profile.samples(srcline=line("own")) > 0


def test_without_dwarf_lines_are_unknown(ktop, workloads):
    profile = ktop.profile("--inline", "--sort=symbol,srcline", workloads.build("inlined", ["-g0"]))
    assert profile.values("srcline", symbol="outer") == {"[unknown]"}


def test_inlined_overloads_stay_apart(ktop, workloads):
    profile = ktop.profile("--inline", workloads.build("inlined_overloads"))
    names = {name for name in profile.values("symbol") if name.startswith("shapes::area")}
    assert len(names) == 2
