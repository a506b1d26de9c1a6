"""Inline frames and source lines, from DWARF in each form that toolchains give it."""

import os
import re
import shutil
import subprocess

import pytest

from harness import NO_FRAME_POINTERS, ROOT, needs_program, needs_sampling
from harness.reports import Profile, parse_json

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


def packed_by_zstd(program, folder):
    copy = shutil.copy(program, folder)
    if subprocess.run(["objcopy", "--compress-debug-sections=zstd", copy]).returncode:
        pytest.skip("objcopy lacks zstd")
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
    ("gcc", [], packed_by_zstd),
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


def without_dwarf(program, folder):
    copy = shutil.copy(program, folder)
    subprocess.run(["objcopy", "--strip-debug", copy], check=True)
    return copy


def without_dwz_file(program, folder):
    copy = shared_by_dwz(program, folder)
    (folder / "common.debug").unlink()
    return copy


def with_dwz_link_in_disguise(program, folder):
    """libdw takes this name too, and would wait for a writer."""
    copy = without_dwz_file(program, folder)
    os.mkfifo(folder / "common.debug")
    subprocess.run(["objcopy", "--rename-section=.gnu_debugaltlink=.zgnu_debugaltlink", copy],
                   check=True)
    return copy


def with_link_in_dwz_file(program, folder):
    copy = shared_by_dwz(program, folder)
    (folder / "link").write_bytes(b"elsewhere\0" + bytes(20))
    subprocess.run(["objcopy", f"--add-section=.gnu_debugaltlink={folder}/link",
                    folder / "common.debug"], check=True)
    return copy


def without_line_tables(program, folder):
    copy = shutil.copy(program, folder)
    subprocess.run(["objcopy", "--remove-section=.debug_line", copy], check=True)
    return copy


@pytest.mark.parametrize("prepare, cause", [
    (without_dwarf, "inlined has no DWARF"),
    (without_dwz_file, "the dwz file of inlined is missing"),
    (with_dwz_link_in_disguise, "the DWARF of inlined cannot be read"),
    (with_link_in_dwz_file, "the DWARF of inlined cannot be read"),
    (without_line_tables, "the DWARF of inlined cannot be read"),
])
def test_a_missing_line_is_explained(ktop, workloads, home, prepare, cause):
    run = ktop.run("--format=json", "--sort=symbol,srcline", "-o", "report",
                   prepare(workloads.build("inlined"), home))
    lines = Profile(parse_json((home / "report").read_text())).values("srcline", symbol="outer")
    assert lines == {"[unknown]"}
    assert run.stderr.count(f"have no source line: {cause}.") == 1


@pytest.mark.parametrize("flags, key", [([], "srcline"), (["-g0"], "symbol")])
def test_lines_that_are_there_or_unwanted_get_no_advice(ktop, workloads, flags, key):
    run = ktop.run("--batch", "-K", f"--sort={key}", workloads.build("inlined", flags))
    assert "source line" not in run.stderr


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4"]), ("gcc", ["-fuse-ld=gold"]), ("clang", ["-fuse-ld=lld"]),
])
def test_code_that_the_linker_dropped_lends_no_lines(ktop, workloads, compiler, flags):
    program = workloads.build("gc_sections", ["-ffunction-sections", "-Wl,--gc-sections", *flags],
                              compiler)
    profile = ktop.profile("--sort=symbol,srcline", program)
    assert profile.values("srcline", symbol="kept") == {"kept.c:1"}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_function_has_one_name_of_its_own(ktop, workloads, compiler):
    profile = ktop.profile("--inline", "--sort=symbol,srcfile",
                           workloads.build("same_names", compiler=compiler))
    names = {}
    for file in "a b int double first second inlined called both local lambda".split():
        names[file], = profile.values("symbol", srcfile=file)
    assert len(set(names.values())) == len(names), names
    assert names["a"] == "(anonymous namespace)::A::run"
    assert names["inlined"] == "mix(int)"
    assert names["both"] == "twice(int)"
    assert names["local"] == "local(int)"


def test_cplusplus_is_known_under_a_code_that_our_compilers_do_not_write(ktop, workloads, tmp_path):
    program, section = shutil.copy(workloads.build("same_names"), tmp_path), tmp_path / "info"
    entries = subprocess.check_output(["readelf", "--debug-dump=info", "--dwarf-depth=1", program])
    language, = re.findall(rb"<(\w+)> +DW_AT_language", entries)
    subprocess.run(["objcopy", f"--dump-section=.debug_info={section}", program], check=True)
    with open(section, "r+b") as info:
        info.seek(int(language, 16))
        info.write(b"\x19")  # DW_LANG_C_plus_plus_03
    subprocess.run(["objcopy", f"--update-section=.debug_info={section}", program], check=True)
    profile = ktop.profile("--inline", "--sort=symbol,srcfile", tmp_path / "same_names")
    assert profile.values("symbol", srcfile="a") == {"(anonymous namespace)::A::run"}


def test_inlined_overloads_stay_apart(ktop, workloads):
    profile = ktop.profile("--inline", workloads.build("inlined_overloads"))
    names = {name for name in profile.values("symbol") if name.startswith("shapes::area")}
    assert len(names) == 2
