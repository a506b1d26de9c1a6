"""DWARF that is read in parts, and what ktop says of a file that is over a limit."""

import subprocess

import pytest

from harness import needs_sampling
from harness.binaries import tool
from harness.elf_patching import Elf
from harness.fake_perf_data import Synthetic
from harness.processes import descriptors
from harness.reports import Profile, parse_json

MEGABYTE = 1 << 20
LINES = ("--inline", "--sort=symbol,srcline")


@pytest.fixture
def program(workloads):
    return workloads.build("inlined", ["-no-pie"])


def padded(program, path, megabytes, *sections):
    """Zeros end each of these sections, so they change nothing but its size."""
    elf = Elf(program)
    for section in sections:
        elf.replace(section, elf.read(section) + bytes(megabytes * MEGABYTE))
    return elf.write(path)


def report(ktop, home, program, *flags, named_like=None, change=lambda: None):
    """Of one sample at each of the first bytes of outer()."""
    data = Synthetic(program, 0)
    start = (Synthetic(named_like, 0) if named_like else data).at["outer"]
    for offset in range(28):
        data.sample(start + offset)
    change()
    run = ktop.run("--input", data.write(home / "perf.data"), "--format=json", "-E", 0, *flags)
    return Profile(parse_json(run.stdout)), run.stderr


def lines_of(profile):
    return {(row["symbol"], row["srcline"], row["samples"]) for row in profile.rows()}


@pytest.mark.parametrize("packed", [False, True])
def test_large_dwarf_gives_the_same_lines_without_being_held(ktop, home, program, packed):
    large = padded(program, home / "large", 12, ".debug_info", ".debug_line", ".debug_str")
    if packed:
        subprocess.run(["objcopy", "--compress-debug-sections=zlib", large], check=True)
    expected, _ = report(ktop, home, program, *LINES)
    profile, _ = report(ktop, home, large, *LINES, "--symbol-memory=80M")
    assert {"outer", "leaf"} <= expected.values("symbol")
    assert lines_of(profile) == lines_of(expected)


RESTARTS = """#include <unistd.h>
int main(int argc, char **argv) {
    if (argc == 1 && write(1, "ready\\n", 6) == 6 && read(0, &argc, 1) == 1) {
        for (volatile int i = 0; i < 50000000; i++);
        if (read(0, &argc, 1) == 1)
            execl("/bin/sh", "sh", "-c", "read line; exec $0 again", argv[0], NULL);
    }
    for (;;);
}
"""


@needs_sampling
def test_a_file_is_closed_when_it_is_unmapped_and_keeps_its_lines(ktop, home, workloads):
    (home / "restarts.c").write_text(RESTARTS)
    tool("gcc", "-g", "restarts.c", "-o", "small", cwd=home)
    large = padded(home / "small", home / "large", 17, ".debug_info", ".debug_line")
    large.chmod(0o755)
    workload = workloads.start(large)
    run = ktop.watch("-p", workload.pid, *LINES)

    def is_open():
        return str(large) in descriptors(run.pid).values()

    workload.go()
    run.until_samples(1, srcline="restarts.c:4")
    assert is_open()
    workload.go()
    run.until(lambda: not is_open(), "the file is closed")
    workload.go()
    run.until_samples(1, srcline="restarts.c:8").stop()


def test_dwarf_that_does_not_fit_costs_no_name(ktop, home, program):
    large = padded(program, home / "large", 1, ".debug_str")
    profile, advice = report(ktop, home, large, *LINES, "--symbol-memory=2M")
    assert profile.values("srcline", symbol="outer") == {"[unknown]"}
    assert "the DWARF of large does not fit in memory" in advice and "--symbol-memory" in advice


def test_symbols_that_do_not_fit_are_not_called_stripped(ktop, home, program):
    large = padded(program, home / "large", 1, ".strtab")
    profile, advice = report(ktop, home, large, "--symbol-memory=2M")
    assert profile.values("symbol") == {"[unknown]"}
    assert "the symbols of large do not fit in memory" in advice and "stripped" not in advice


def hollow(path, section):
    elf = Elf(path)
    elf.set(section, offset=MEGABYTE, size=3000 * MEGABYTE)
    elf.write(path, 4000 * MEGABYTE)


@pytest.mark.parametrize("file, section, cause", [
    ("large", ".symtab", "the tables of large are too large"),
    ("large.debug", ".symtab", "the tables of large are too large"),
    ("large.debug", ".debug_info", "the DWARF of large is too large"),
])
def test_a_file_over_a_limit_gets_its_true_reason(ktop, home, program, file, section, cause):
    large = Elf(program).write(home / "large")
    if file == "large.debug":
        subprocess.run(["objcopy", "--only-keep-debug", large, home / file], check=True)
        subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={home / file}", large], check=True)
    _, advice = report(ktop, home, large, *LINES, named_like=program,
                       change=lambda: hollow(home / file, section))
    assert cause in advice and "stripped" not in advice and "no DWARF" not in advice
