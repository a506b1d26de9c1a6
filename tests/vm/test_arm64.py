"""ktop in an emulated arm64 machine: its commands, cycles, and stacks by each method."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from arm64_guest import CLANG, GCC, SIGNING_CPU, SYSROOT, Arm64Guest, cross_make
from guest import ROOT, output

sys.path.insert(0, str(ROOT / "tests/e2e"))
from harness.pprof import Pprof  # noqa: E402

SIGNED = "-mbranch-protection=pac-ret+leaf+bti"
LEAVES = {"gcc": (GCC,), "signed": (GCC, SIGNED), "clang": (CLANG, SIGNED),
          "bare": (GCC, "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")}
STEPPED = {
    "static": (GCC, "-O0", "-static", "-mbranch-protection=pac-ret+b-key"),
    "omit": (GCC, "-fomit-frame-pointer"),
    "signed": (GCC, SIGNED),
    "clang": (CLANG,),
    "clang-omit": (CLANG, "-fomit-frame-pointer"),
    "no-unwind-tables": (GCC, "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
}
# Debian's start files and loader let these run only on a CPU that checks nothing.
GUARDED = "-Wl,-z,force-bti", "-Wl,-z,pac-plt"
PLTS = {
    "bti": (GCC, GUARDED[0], "-no-pie"),
    "pac": (GCC, GUARDED[1]),
    "both": (GCC, *GUARDED, "-no-pie"),
    "lld": (CLANG, *GUARDED, "-no-pie"),
}
SHARES = {"sixty": 60, "thirty": 30, "ten": 10}
CALLS = ("main", "outer", "middle")

each_build = pytest.mark.parametrize("build", LEAVES)
each_method = pytest.mark.parametrize("method", ["cached", "libunwind", "fp"])


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    guest = Arm64Guest(tmp_path_factory.mktemp("arm64_commands"))
    guest.compile("counted_split.c", name="spin", compiler=GCC)
    guest.compile("on_terminal.c")
    for name, (compiler, *flags) in PLTS.items():
        guest.compile("leaf_functions.c", "-fno-builtin", *flags, name=f"plt-{name}",
                      compiler=compiler)
    output("clang", "--target=armv7-linux-gnueabi", "-mthumb", "-O2", "-nostdlib", "-static",
           "-fuse-ld=lld", "-Wl,-e,start", ROOT / "tests/workloads/thumb.c",
           "-o", guest.root / "bin/thumb")
    return guest.run("arm64_commands.sh", counted=True)


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    guest = Arm64Guest(tmp_path_factory.mktemp("arm64_stacks"))
    for name, (compiler, *flags) in LEAVES.items():
        guest.compile("leaf_functions.c", "-fno-builtin", *flags, name=f"leaves-{name}",
                      compiler=compiler)
    output("go", "build", "-ldflags=-s -w", "-o", guest.root / "bin/leaf_calls",
           ROOT / "tests/workloads/leaf_calls.go",
           env=os.environ | {"GOARCH": "arm64", "CGO_ENABLED": "0"})
    return guest.run("arm64_stacks.sh", cpu=SIGNING_CPU, counted=True)


def folded(results, name):
    """Samples by their frames, without the command."""
    counts = Counter()
    for line in results.text(name).splitlines():
        frames, count = line.rsplit(" ", 1)
        counts[tuple(frames.split(";")[1:])] += int(count)
    return counts


def ending_in(counts, leaf):
    chosen = Counter({frames: count for frames, count in counts.items() if frames[-1] == leaf})
    assert chosen, counts
    return chosen


def from_main(frames):
    assert frames[0] == "_start", frames
    return frames[frames.index("main"):]


def assert_shares(weights):
    total = sum(weights[name] for name in SHARES)
    assert {name: 100 * weights[name] / total for name in SHARES} == pytest.approx(SHARES, abs=4)


@pytest.mark.parametrize("screen", ["screen", "screen.dwarf"])
def test_the_screen_shows_cycles_by_default(commands, screen):
    assert "cycles" in commands.text(screen) and "sixty" in commands.text(screen)


def test_batch(commands):
    last = commands.text("batch").split(" cycles ")[-1]
    assert re.findall(r"spin +spin +(sixty|thirty|ten)$", last, re.M) == list(SHARES), last


def test_cycles_have_the_right_shares(commands):
    report, = commands.reports("shares")
    assert report["event"] == "cycles" and not report["lost"]
    assert_shares({row["symbol"]: row["period"] for row in report["rows"]})


def test_a_fixed_period_weighs_each_sample(commands):
    report, = commands.reports("fixed")
    assert report["period"] == 2000000 * report["samples"]
    # QEMU counts a cycle each nanosecond.
    assert report["period"] == pytest.approx(2e9, rel=0.2)
    assert_shares(commands.samples("fixed", "symbol"))


@pytest.mark.parametrize("run", ["multiplexed", "multiplexed_cpus"])
def test_multiplexed_counters_are_scaled(commands, run):
    whole, = commands.reports("fixed")
    assert "multiplexed" not in whole and "multiplexed" not in commands.text("batch")
    reports = commands.reports(run)
    assert len(reports) == 14
    for report in reports:
        rows = [row for row in report["rows"] if row["comm"] == "spin"]
        assert report["multiplexed"]
        assert 4000000 * sum(row["samples"] for row in rows) < 0.75 * whole["period"]
        assert sum(row["period"] for row in rows) == pytest.approx(whole["period"], rel=0.15)


def test_the_header_tells_of_multiplexing(commands):
    shares = re.findall(r" c\d+ multiplexed, scaled from (\d+)%", commands.text("multiplexed.text"))
    assert len(shares) == 14 and sum(map(int, shares)) == pytest.approx(700, rel=0.2)


def test_a_precision_that_arm_ignores_is_told(commands):
    assert "cycles:pp: the PMU gives no precision" in commands.text("precise.log")


def test_cycles_give_cpu_seconds(commands):
    profile = Pprof(commands.bytes("cycles.pprof"))
    assert profile.total("cpu") == pytest.approx(2e9, rel=0.2)
    assert_shares({name: profile.total("cpu", name) for name in SHARES})


def test_cycles_have_exact_stacks(commands):
    for name in SHARES:
        for frames in ending_in(folded(commands, "cycles.folded"), name):
            assert from_main(frames) == ("main", name)


def test_kernel_frames_lead_back_to_the_system_call(commands):
    counts = folded(commands, "kernel.folded")
    hottest = ending_in(counts, "chacha_permute_[k]").most_common(1)[0][0]
    assert re.search("busybox.*el0t_64_sync.*__arm64_sys_read.*vfs_read", str(hottest))


def test_a_kernel_leaf_has_its_caller(commands):
    """Until the kernel's symbols have been read, such stacks are marked instead."""
    counts = ending_in(folded(commands, "kernel.folded"), "chacha_permute_[k]")
    assert {frames[-2] for frames in counts if frames[0] != "[broken]"} == \
        {"chacha_block_generic_[k]"}


def test_the_idle_loop_is_left_out(commands):
    shown = commands.samples("idle", "symbol").total()
    assert commands.samples("with_idle", "symbol").total() > max(200, 4 * shown)


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_a_32_bit_task_is_named_and_its_stack_marked(commands, method):
    assert set(ending_in(folded(commands, f"thumb.{method}"), "inner")) == {("[broken]", "inner")}


@each_build
@each_method
def test_a_leaf_has_its_caller(stacks, build, method):
    counts = ending_in(folded(stacks, f"{build}.leaf.{method}"), "leaf")
    assert {from_main(frames) for frames in counts} == {(*CALLS, "leaf")}


@each_build
@each_method
def test_signal_handlers(stacks, build, method):
    for frames in ending_in(folded(stacks, f"{build}.signal.{method}"), "leaf"):
        assert frames[-3:] == ("__kernel_rt_sigreturn", "handler", "leaf")
        if method == "fp":
            assert frames[0] == "[broken]" and len(frames) == 4
        else:
            assert from_main(frames)[:4] == (*CALLS, "raise")


@each_build
@each_method
def test_the_vdso_has_its_callers(stacks, build, method):
    counts = ending_in(folded(stacks, f"{build}.vdso.{method}"), "__kernel_clock_gettime")
    assert from_main(counts.most_common(1)[0][0]) == (*CALLS, "clock_gettime",
                                                      "__kernel_clock_gettime")


def assert_stubs(counts):
    assert {from_main(frames) for frames in ending_in(counts, "toascii@plt")} == {
        (*CALLS, "toascii@plt")}
    assert not any(name.startswith("$") for frames in counts for name in frames)


@each_build
@each_method
def test_plt_stubs_have_names_and_callers(stacks, build, method):
    assert_stubs(folded(stacks, f"{build}.plt.{method}"))


@pytest.mark.parametrize("form", PLTS)
def test_guarded_plt_stubs(commands, form):
    assert_stubs(folded(commands, f"plt-{form}"))


@each_method
def test_go(stacks, method):
    calls = "runtime.goexit", "runtime.main", "main.main", "main.outer", "main.inner", "main.leaf"
    counts = folded(stacks, f"go.{method}")
    # The kernel's chain may end early: see docs/limits.md.
    roots = {calls[0], "[truncated]"} if method == "fp" else {calls[0]}
    for frames in ending_in(counts, "main.leaf"):
        assert frames[0] in roots and frames[1:] == calls[1:]
    for frames in ending_in(counts, "main.inner"):
        assert frames[1:] == calls[1:-1] or (method, frames) == ("fp", ("[broken]", "main.inner"))


def test_every_instruction_unwinds_to_the_calls_that_were_made(tmp_path):
    guest = Arm64Guest(tmp_path)
    guest.add_program(*cross_make("tests/unit/symbols/unwind/test_single_step"))
    for name, (compiler, *flags) in STEPPED.items():
        guest.compile("single_stepped.c", "-Wl,-z,lazy", *flags, name=f"stepped-{name}",
                      compiler=compiler)
    results = guest.run("arm64_single_step.sh", cpu=SIGNING_CPU)
    assert results.text("single_step.status") == "0\n", results.text("single_step.log")
    assert results.text("single_step.log").count(" instructions, ") == len(STEPPED)


@pytest.mark.parametrize("name", [
    "symbols/unwind/test_cfi_rules", "display/text/test_escape",
    "mmap_ring/ring/test_decode_record", "symbols/core/test_symtab"])
def test_unit_program(name):
    program, = cross_make(f"tests/unit/{name}")
    result = subprocess.run(["qemu-aarch64", "-L", SYSROOT, program], capture_output=True,
                            text=True, errors="replace", timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
