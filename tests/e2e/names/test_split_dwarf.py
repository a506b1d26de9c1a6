"""Inlined frames from .dwo files and .dwp packages."""

import os
import shutil
import subprocess

import pytest

from harness import needs_program, needs_sampling
from harness.reports import Profile, parse_json

pytestmark = needs_sampling

# A unit before the one that is sampled, so that none of that one's tables starts at 0.
FIRST = """
static inline void count(volatile int *n) { while (*n > 7) --*n; }
void before(volatile int *n) { for (int i = 0; i < *n; i++) count(n + i); }
"""
# The compiler weaves these into their caller's loop, so each has a list of ranges.
WOVEN = """
#include <time.h>
#define INLINED static inline __attribute__((always_inline))
volatile unsigned long seed = 12345, sink;
INLINED unsigned long leaf(unsigned long x, int rounds)
{
    for (int i = 0; i < rounds; i++)
        x = __builtin_expect(x == 1, 0) ? clock() : x * x % seed + 2;
    return x;
}
INLINED unsigned long middle(unsigned long x) { return leaf(x, seed) + leaf(sink, seed); }
__attribute__((noinline)) void outer(void) { for (int i = 0; i < 9; i++) sink += middle(i + 2); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 12) outer(); }
"""


def build(folder, compiler="gcc", flags=(), source=WOVEN):
    needs_program(compiler)
    folder.mkdir(exist_ok=True)
    (folder / "first.c").write_text(FIRST)
    (folder / "woven.c").write_text(source)
    subprocess.run([compiler, "-O2", "-g", "-gsplit-dwarf", *flags, "-c", "first.c", "woven.c"],
                   check=True, cwd=folder)
    subprocess.run([compiler, "first.o", "woven.o", "-o", "woven"], check=True, cwd=folder)
    return folder / "woven"


def packaged_by(packager):
    def package(program):
        needs_program(packager)
        units = sorted(program.parent.glob("*.dwo"))
        subprocess.run([packager, *units, "-o", f"{program}.dwp"], check=True)
        for unit in units:
            unit.unlink()
        return program
    return package


def as_built(program):
    return program


def moved(program):
    return program.parent.rename(program.parent.with_name("moved")) / program.name


def packed_by_zstd(program):
    for path in program, program.with_suffix(".dwo"):
        subprocess.run(["objcopy", "--compress-debug-sections=zstd", path], check=True)
    return program


def sample(ktop, home, program):
    run = ktop.run("-K", "--inline", "--format=json", "--sort=symbol,srcline", "-o", "report",
                   program)
    return Profile(parse_json((home / "report").read_text())), run.stderr


@pytest.mark.parametrize("compiler, flags, prepare", [
    ("gcc", [], packed_by_zstd),
    ("gcc", ["-gdwarf-4", "-gz"], moved),
    ("gcc", ["-gdwarf-4"], packaged_by("dwp")),
    ("clang", ["-gdwarf-4"], as_built),
    ("clang", ["-gdwarf-5"], packaged_by("llvm-dwp")),
])
def test_split_units_give_inlined_frames(ktop, home, compiler, flags, prepare):
    profile, warnings = sample(ktop, home, prepare(build(home / "built", compiler, flags)))
    assert profile.samples(symbol="leaf", srcline="woven.c:8") > 3 * profile.samples(symbol="outer")
    assert ".dwo" not in warnings


def rebuilt(program):
    other = build(program.parent / "next", source=WOVEN.replace("leaf", "twig"))
    shutil.copy(other.with_suffix(".dwo"), program.parent)


def given_to_a_stranger(program):
    if os.geteuid():
        pytest.skip("needs root")
    os.chown(program.with_suffix(".dwo"), 12345, 12345)


@pytest.mark.parametrize("spoil", [rebuilt, given_to_a_stranger])
def test_an_unfit_dwo_is_not_used(ktop, home, spoil):
    program = build(home / "built")
    spoil(program)
    profile, warnings = sample(ktop, home, program)
    assert profile.samples(symbol="outer", srcline="woven.c:8") > 0
    assert profile.samples(symbol="leaf") == profile.samples(symbol="twig") == 0
    assert "a .dwo file of woven is missing" in warnings
