"""Kernel and user code get their names."""

import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from harness import needs_sampling, needs_whole_system

pytestmark = needs_sampling


def debug_file_of_libc(pid):
    libc = re.search(r"/\S*/libc\.so\.6", Path(f"/proc/{pid}/maps").read_text())[0]
    notes = subprocess.run(["readelf", "-n", libc], capture_output=True, text=True, check=True)
    build_id = re.search(r"Build ID: (\w+)", notes.stdout)[1]
    return Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")


@needs_whole_system
def test_kernel_names(ktop, workloads):
    profile = ktop.profile("--", workloads.build("zeroes"), 600)
    assert 100 * profile.period(dso="[kernel]") / profile.period() == approx(50, abs=8)
    kallsyms = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    assert {name.split(" #")[0] for name in profile.values("symbol", dso="[kernel]")} <= kallsyms
    # Which function clears the buffer depends on the kernel and the CPU.
    hottest = max(profile.rows(dso="[kernel]"), key=lambda row: row["period"])
    assert re.search("zero|clear|stos", hottest["symbol"])


def test_debug_file_by_build_id(ktop, workloads):
    allocator = workloads.start("allocator")
    if not debug_file_of_libc(allocator.pid).exists():
        pytest.skip("needs libc6-dbg")
    profile = ktop.sample("-p", allocator.pid, count=300)
    assert profile.values("dso", symbol="_int_malloc") == {"libc.so.6"}


@pytest.mark.parametrize("flags, name", [
    ([], "shapes::Box<int>::spin"),
    (["--no-demangle"], "_ZN6shapes3BoxIiE4spinEi"),
], ids=["default", "--no-demangle"])
def test_cxx_names(ktop, workloads, flags, name):
    assert ktop.profile(*flags, "--", workloads.build("mangled")).share(name, dso="mangled") > 90
