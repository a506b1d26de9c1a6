"""The kernel's names, as far as this machine's kernel can show. tests/vm has the rest."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import needs_whole_system

pytestmark = needs_whole_system

KALLSYMS = Path("/proc/kallsyms")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
WITHOUT_SYSLOG = ("setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog", "--")
PROGRAMS = ("first", "second", "third")


def sysctl(name):
    path = Path("/proc/sys", name)
    return int(path.read_text()) if path.exists() else 0


needs_bpf = pytest.mark.skipif(
    not (sysctl("net/core/bpf_jit_enable") and sysctl("net/core/bpf_jit_kallsyms")),
    reason="needs BPF's JIT, with its names in kallsyms")
needs_hiding = pytest.mark.skipif(
    sysctl("kernel/perf_event_paranoid") < 2 and not sysctl("kernel/kptr_restrict"),
    reason="this kernel shows its addresses to everyone")


def saved_kallsyms(home, move=lambda address: address, first_line=""):
    """A copy in which each function's name ends in `_saved`."""
    lines = [line.split() for line in KALLSYMS.read_text().splitlines() if "\t" not in line]
    path = home / "kallsyms"
    path.write_text(first_line + "".join(
        f"{move(int(address, 16)) % 2**64:016x} {kind} {name}"
        f"{'' if re.fullmatch('_[se]?text', name) else '_saved'}\n"
        for address, kind, name in lines))
    return path


def kernel_run(ktop, workloads, *args, **options):
    workload = workloads.start("zeroes")
    run = ktop.watch("-p", workload.pid, *args, **options)
    run.until_samples(100, dso="[kernel]").stop()
    workload.process.kill()
    return run


def saved_share(run):
    rows = run.profile.rows(dso="[kernel]")
    return (sum(row["samples"] for row in rows if row["symbol"].endswith("_saved")) /
            sum(row["samples"] for row in rows))


def hottest(run):
    profile = run.profile
    return max(profile.values("symbol", dso="[kernel]"),
               key=lambda symbol: profile.samples(symbol=symbol))


@needs_bpf
@pytest.mark.parametrize("whole_system", [True, False])
def test_bpf_programs_that_come_and_go_keep_their_own_names(ktop, workloads, whole_system):
    workload = workloads.start("bpf_filter", *PROGRAMS)
    workload.expect("loaded")
    run = ktop.watch(*(["-a"] if whole_system else ["-p", workload.pid]), "-s", "comm,dso,symbol")
    for _ in PROGRAMS:
        workload.go()
    workload.process.wait()
    profile = (run.stop() if whole_system else run.wait()).profile

    for name in PROGRAMS:
        symbols = profile.values("symbol", comm=name, dso="[bpf]")
        ours = {symbol for symbol in symbols if symbol.endswith(PROGRAMS)}
        assert len(ours) == 1 and re.fullmatch(f"bpf_prog_[0-9a-f]+_{name}", *ours), profile
        assert profile.samples(comm=name, dso="[bpf]") > 50, profile


@needs_bpf
def test_a_second_profiler_does_not_hold_up_the_records_after_a_bpf_program(ktop, workloads):
    """The kernel leaves old bytes at the end of such a record, for all but the newest listener."""
    pinned = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    run = ktop.watch("-a", "-s", "comm,dso,symbol")
    subprocess.run([*pinned, "sh", "-c", "seq 1000 | xargs -n 1 true"], check=True)
    ktop.watch("-a")
    workload = workloads.start("bpf_filter", *PROGRAMS, under=pinned)
    for _ in PROGRAMS:
        workload.go()
    workload.process.wait()
    profile = run.stop().profile

    for name in PROGRAMS:
        assert any(symbol.endswith(name)
                   for symbol in profile.values("symbol", comm=name, dso="[bpf]")), profile


@needs_hiding
def test_hidden_addresses_give_one_row(ktop, workloads):
    run = kernel_run(ktop, workloads, under=WITHOUT_SYSLOG)
    assert run.profile.values("symbol", dso="[kernel]") == {"[kernel]"}


def test_a_moved_kallsyms_file_is_moved_back(ktop, workloads):
    path = saved_kallsyms(ktop.home, lambda address: address + 0x1e00000)
    assert (hottest(kernel_run(ktop, workloads, "--kallsyms", path)) ==
            hottest(kernel_run(ktop, workloads)) + "_saved")


def test_a_kallsyms_file_of_another_build_is_refused(ktop, workloads):
    path = saved_kallsyms(ktop.home, lambda address: address + 16 * (address >> 12 & 0xfff == 77))
    run = kernel_run(ktop, workloads, "--kallsyms", path)
    assert "another build" in run.stderr
    assert saved_share(run) == 0 and hottest(run) != "[kernel]"


@needs_hiding
@pytest.mark.parametrize("same_boot", [True, False])
def test_with_hidden_addresses_a_kallsyms_file_must_prove_its_boot(ktop, workloads, same_boot):
    boot = BOOT_ID.read_text() if same_boot else "00000000-0000-4000-8000-000000000000\n"
    path = saved_kallsyms(ktop.home, first_line=boot)
    run = kernel_run(ktop, workloads, "--kallsyms", path, under=WITHOUT_SYSLOG)
    assert ("another boot" in run.stderr) != same_boot
    assert saved_share(run) > 0.9 if same_boot else saved_share(run) == 0


@pytest.mark.parametrize("flag, path, fault", [
    ("-k", "missing", "No such file"),
    ("-k", "config", "not an ELF file"),
    ("-k", "/bin/sh", "another build"),
    ("--kallsyms", "missing", "No such file"),
    ("--kallsyms", ".", "not a regular file"),
    ("--kallsyms", "/bin/sh", "no addresses"),
])
def test_a_useless_file_is_explained_and_done_without(ktop, workloads, flag, path, fault):
    run = kernel_run(ktop, workloads, flag, path)
    assert re.search(f"not using .*{re.escape(path)}: .*{fault}", run.stderr)
    assert hottest(run) != "[kernel]"
