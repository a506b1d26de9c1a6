"""Functions that share a name or an address, and files that share a build id."""

import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import NOBODY, needs_program, needs_root, needs_sampling, needs_whole_system
from harness.binaries import build_id, build_id_path, install, split, tool
from harness.workloads import SOURCES

pytestmark = needs_sampling

FOLDING = ("-ffunction-sections", "-fno-ipa-icf", "-Wl,--icf=all")

# Both files are made of this text, so their functions have the same lines and sizes.
UTIL = """
#include "shared.h"
static __attribute__((noipa)) void work(void) { SPIN(TURNS); }
static inline __attribute__((always_inline)) void step(void) { SPIN(TURNS + 1); }
void ENTRY(void) { work(); step(); from_header(); }
"""
SHARED = """
#define SPIN(turns) for (int i = turns; i > 0; i--) __asm__ volatile("")
static __attribute__((noipa)) void from_header(void) { SPIN(1000000); }
"""
MAIN = """
#include "workload.h"
void in_a(void);
void in_b(void);
int main(void) { while (cpu_microseconds() < 250000) { in_a(); in_b(); } }
"""
INLINING_TWINS = """
#include "shared.h"
#include "workload.h"
static inline __attribute__((always_inline)) void idle_step(void) { SPIN(1000001); }
static inline __attribute__((always_inline)) void working_step(void) { SPIN(1000001); }
NAMED void idle(void) { idle_step(); }
NAMED void working(void) { working_step(); }
int main(void) { while (cpu_microseconds() < 100000) working(); }
"""
PLUGIN = """
#include "workload.h"
static NAMED void WORK(int64_t milliseconds) { burn(milliseconds); }
void plugin_work(int64_t milliseconds) { WORK(milliseconds); }
"""
HOST = """
#include <dlfcn.h>
#include "workload.h"
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);

        require(library != NULL, argv[i]);
        ((void (*)(int64_t))dlsym(library, "plugin_work"))(80);
        dlclose(library);
    }
}
"""


def compile_in(folder, sources, output, *flags, compiler="gcc"):
    for name, text in sources.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    tool(compiler, "-O2", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls", "-I.", f"-I{SOURCES}",
         *flags, *(name for name in sources if name.endswith(".c")), "-o", output, cwd=folder)
    return folder / output


def two_utils(folder, *flags, **options):
    return compile_in(folder, {
        "shared.h": SHARED,
        "a/util.c": UTIL.replace("TURNS", "3000000").replace("ENTRY", "in_a"),
        "b/util.c": UTIL.replace("TURNS", "1000000").replace("ENTRY", "in_b"),
        "main.c": MAIN}, "utils", *flags, **options)


def named(profile, pattern, **where):
    return {name for name in profile.values("symbol", **where) if re.search(pattern, name)}


@pytest.mark.parametrize("flags", [
    ("-fuse-ld=gold", *FOLDING, "-DPLAIN_ALIAS"), ("-fuse-ld=lld", *FOLDING, "-g0"),
    ("-fuse-ld=mold", *FOLDING, "-DPLAIN_ALIAS")], ids=lambda flags: flags[0])
def test_a_folded_function_has_all_its_names_and_an_alias_has_one(ktop, workloads, flags):
    needs_program("ld." + flags[0].split("=")[1])
    profile = ktop.profile("--", workloads.build("identical_code", flags))
    assert named(profile, "idle|working|allocate|memory", dso="identical_code") == \
        {"idle | working", "static_idle | static_working", "allocate"}


def test_nothing_is_inlined_into_a_folded_function(ktop, home):
    """DWARF describes only the first, whose callee never runs."""
    needs_program("ld.lld")
    program = compile_in(home, {"shared.h": SHARED, "main.c": INLINING_TWINS}, "identical_code",
                         "-g",
                         "-fuse-ld=lld", *FOLDING)
    assert named(ktop.profile("--inline", "--", program), "idle|working", dso="identical_code") == \
        {"idle | working"}


def test_what_the_compiler_folded_is_found_by_either_name(ktop, workloads):
    program = workloads.build("identical_code", ("-g0", "-DPLAIN_ALIAS"))
    profile = ktop.profile("--symbols", "static_working,allocate", "--", program)
    assert profile.values("symbol") == {"static_idle | static_working", "allocate"}


@pytest.mark.parametrize("compiler, flags, a, b", [
    ("gcc", ["-g"], "work (a/util.c)", "work (b/util.c)"),
    ("g++", ["-g"], "work (a/util.c)", "work (b/util.c)"),
    ("gcc", [], "work (util.c #1)", "work (util.c #2)"),
    ("gcc", ["-Wl,--strip-debug"], "work", "work #2")],
    ids=["C", "C++", "no DWARF", "--strip-debug"])
def test_static_functions_of_one_name_have_a_row_each(ktop, home, compiler, flags, a, b):
    program = two_utils(home, *flags, compiler=compiler)
    if "-Wl,--strip-debug" in flags:
        tool("strip", "--strip-debug", program)
    stacks = ktop.stacks("-g", "--", program)
    callers = {(stack.frames[-2], stack.frames[-1]) for stack in stacks
               if re.match(r"work( |$)", stack.frames[-1])}
    assert callers == {("in_a", a), ("in_b", b)}


@needs_root
def test_the_dwarf_of_another_user_is_not_read_unasked(ktop, home):
    program = two_utils(home, "-g")
    os.chown(program, NOBODY.pw_uid, -1)
    assert named(ktop.profile("--", program), "work", dso="utils") == \
        {"work (util.c #1)", "work (util.c #2)"}
    profile = ktop.profile("--", program, env={"SUDO_UID": NOBODY.pw_uid})
    assert named(profile, "work", dso="utils") == {"work (a/util.c)", "work (b/util.c)"}


def test_inlined_ones_too_but_a_header_has_one_function(ktop, home):
    program = two_utils(home, "-g")
    ktop.run("--inline", "--format=pprof", "-o", home / "saved", "--", program)
    for profile in ktop.profile("--inline", "--", program), ktop.profile("--input", home / "saved"):
        assert named(profile, "step", dso="utils") == {"step (a/util.c)", "step (b/util.c)"}
        assert named(profile, "work", dso="utils") == {"work (a/util.c)", "work (b/util.c)"}
        assert named(profile, "from_header") == {"from_header"}
    profile = ktop.profile("--input", home / "saved", "--symbols", "work,step (b/util.c)")
    assert profile.values("symbol") == {"work (a/util.c)", "work (b/util.c)", "step (b/util.c)"}


@pytest.mark.parametrize("name, parts", [("work", {"work (a/util.c)", "work (b/util.c)"}),
                                         ("work (b/util.c)", {"work (b/util.c)"})])
def test_annotation_takes_the_name_with_or_without_its_file(ktop, home, name, parts):
    report, = ktop.profile("--sym-annotate", name, "-d", 60, "--", two_utils(home, "-g")).reports
    assert {part["function"] for part in report["annotation"]["parts"]} == parts


@needs_whole_system
def test_the_kernels_static_functions_have_a_row_each(ktop, workloads, home):
    """Its listing is rewritten so that two functions that every read() passes have one name."""
    listing = Path("/proc/kallsyms").read_text()
    if len(re.findall(r" [tT] (?:vfs_read|read_zero)$", listing, re.M)) != 2:
        pytest.skip("needs vfs_read and read_zero in kallsyms")
    (home / "kallsyms").write_text(
        re.sub(r" [tT] (vfs_read|read_zero)$", " t namesake", listing, flags=re.M))
    stacks = ktop.stacks("-g", "--kallsyms", home / "kallsyms", workloads.build("zeroes"), 200)
    frames = Counter(tuple(frame for frame in stack.frames if "namesake" in frame)
                     for stack in stacks)
    assert {pair for pair in frames if len(pair) == 2} == {("namesake_[k]", "namesake #2_[k]")}


@pytest.fixture
def host(home):
    return compile_in(home, {"host.c": HOST}, "host", "-ldl")


@pytest.fixture
def plugins(home):
    """They differ only in a static function's name, which GNU ld leaves out of the build id."""
    built = [compile_in(home, {"plugin.c": PLUGIN}, f"{name}.so", "-shared", "-fPIC",
                        "-Wl,--build-id", f"-DWORK=in_{name}") for name in "ab"]
    assert build_id(built[0]) == build_id(built[1])
    for path in built:
        os.utime(path, (1, 1))
    return built


def plugin_names(profile):
    return {(row["dso"], row["symbol"]) for row in profile.rows()
            if row["dso"] in ("a.so", "b.so") and row["symbol"].startswith("in_")}


BOTH = {("a.so", "in_a"), ("b.so", "in_b")}


def test_libraries_with_one_build_id_keep_their_own_names(ktop, host, plugins):
    assert plugin_names(ktop.profile("-g", "--", host, *plugins)) == BOTH


def test_in_a_recording_and_in_perfs_cache_too(ktop, host, plugins, home):
    needs_program("perf")
    subprocess.run(["perf", "record", "-q", "-e", "cpu-clock:u", "--", host, *plugins],
                   env=ktop.env, cwd=home, check=True)
    assert plugin_names(ktop.profile("--input", home / "perf.data")) == BOTH
    for path in plugins:
        path.unlink()
    assert plugin_names(ktop.profile("--input", home / "perf.data")) == BOTH


def test_a_debug_file_is_not_taken_for_another_library_with_its_build_id(ktop, host, plugins, home):
    stripped = [split(path, home / "lib" / path.name, home / f"{path.name}.debug", link=True)
                for path in plugins]
    install(home / "a.so.debug", home / "symfs" / build_id_path(plugins[0]))
    arguments = "--symfs", home / "symfs", "--", host, *stripped
    assert plugin_names(ktop.profile(*arguments)) == {("a.so", "in_a")}
    install(home / "b.so.debug", home / "lib/b.so.debug")
    assert plugin_names(ktop.profile(*arguments)) == BOTH


def test_a_library_that_is_rebuilt_with_its_old_build_id_gets_its_new_names(ktop, host, plugins):
    script = '"$0" "$1"; echo ran >&2; read go; mv "$2" "$1"; "$0" "$1"'
    run = ktop.watch("--", "sh", "-c", script, host, *plugins, stdin=subprocess.PIPE)
    run.until(lambda: "ran" in run.stderr and "in_a" in run.stdout, "the first build's names")
    # A file that has just been written is trusted for a tenth of its age.
    time.sleep((time.time() - plugins[0].stat().st_ctime) / 10)
    run.process.stdin.close()
    assert plugin_names(run.wait().profile) == {("a.so", "in_a"), ("a.so", "in_b")}
