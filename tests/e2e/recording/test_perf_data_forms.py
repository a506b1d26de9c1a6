"""--input reads the perf.data of other machines, and of other modes and versions of perf."""

import os
import shutil
import struct
import subprocess
import time

import pytest

from harness import ROOT, needs_program
from harness.fake_perf_data import CALLCHAIN, PID, words
from harness.perf_data_writer import (
    CONTEXT_DEFERRED, CONTEXT_KERNEL, CONTEXT_USER, DEFER_CHAIN, INHERIT, NO_USER_CHAIN, RAW, READ,
    REGS_USER, RING_FILES, STACK_USER, Writer, chain, symbols_of)

HERE = os.uname().machine
OTHER = "aarch64" if HERE == "x86_64" else "x86_64"
TEXT = 0xffffffff81000000
KALLSYMS = (f"{TEXT:x} T _text\n{TEXT:x} T _stext\n{TEXT + 0x100:x} T far_read\n"
            f"{TEXT + 0x200:x} T far_syscall\n{TEXT + 0x1000:x} T _etext\n")
SUMS_TIME = 0xffffffff << 32


def link(arch, program, *flags):
    needs_program("clang")
    needs_program("ld.lld")
    subprocess.run(["clang", f"--target={arch}-linux-gnu", "-O1", "-fno-omit-frame-pointer",
                    "-nostdlib", "-static", "-fuse-ld=lld", "-Wl,-e,entry", *flags, "-o", program,
                    ROOT / "tests/workloads/freestanding.c"], check=True)


class Machine:
    """A root for --symfs with the program /srv/app. `at` has an address inside each function."""

    def __init__(self, root, arch):
        self.root, self.arch, self.program = root, arch, root / "srv/app"
        self.program.parent.mkdir()
        link(arch, self.program)
        self.at = {name: start + 8 for name, start in symbols_of(self.program).items()}

    def writer(self, arch=None):
        writer = Writer(arch or self.arch)
        writer.run(self.program, "/srv/app")
        return writer

    def frames(self, names):
        return [self.at[name] for name in names.split()]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("root"), HERE)


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("root"), OTHER)


def periods(profile):
    return {row["symbol"]: row["period"] for row in profile.rows()}


def folded(ktop, *args):
    return {" ".join(stack.frames): stack.count for stack in ktop.stacks(*args)}


@pytest.mark.parametrize("big, little, name", [
    ("cpu_core/cycles/P", "cpu_atom/cycles/P", "cycles"),
    ("cpu_core/cycles:Pu/", "cpu_atom/cycles:Pu/", "cycles:Pu"),
    ("armv8_cortex_a76/cycles/u", "armv8_cortex_a55/cycles/u", "cycles:u"),
    ("cpu_core/mem-loads,ldlat=30/", "cpu_atom/mem-loads,ldlat=30/", "mem-loads/ldlat=30/"),
    ("cycles", "cycles", "cycles"),
])
def test_a_hybrid_cpus_events_are_one(ktop, machine, home, big, little, name):
    writer = machine.writer()
    on_little, on_big = writer.event(little, config=10 << 32), writer.event(big, config=4 << 32)
    writer.sample(on_big, machine.at["leaf"], period=700)
    writer.sample(on_little, machine.at["outer"], period=300)
    given = "--input", writer.write(home / "perf.data"), "--symfs", machine.root
    run = ktop.run("--format=json", *given)
    assert [report["event"] for report in run.profile.reports] == [name]
    assert periods(run.profile) == {"leaf": 700, "outer": 300}
    assert "-e chooses" not in run.stderr
    assert periods(ktop.profile(*given, "-e", name)) == {"leaf": 700, "outer": 300}
    if big != name:
        assert periods(ktop.profile(*given, "-e", big)) == {"leaf": 700}
        assert "shares" in ktop.run(*given, "-e", f"{name},{big}", status=1).stderr


def test_a_hybrid_cpus_other_events_stay_apart(ktop, machine, home):
    writer = machine.writer()
    names = "cycles", "instructions", "event=0x3c"
    for pmu, number in ("cpu_atom", 10), ("cpu_core", 4):
        for config, name in enumerate(names):
            event = writer.event(f"{pmu}/{name}/", *((number, 0x3c) if "=" in name else
                                                     (0, number << 32 | config)))
            if pmu == "cpu_core" or config:
                writer.sample(event, machine.at["leaf"])
    reports = ktop.profile("--input", writer.write(home / "perf.data"), "-e", "*").reports
    assert {report["event"]: report["samples"] for report in reports} == \
        {"cycles": 1, "instructions": 2, "cpu_atom/event=0x3c/": 1, "cpu_core/event=0x3c/": 1}


def test_the_first_event_that_has_samples_is_shown(ktop, machine, home):
    writer = machine.writer()
    _, cycles, faults = writer.event("intel_pt//", 8), writer.event("cycles"), writer.event("x", 1)
    writer.aux_trace()
    refusal = ktop.run("--input", writer.write(home / "trace.data"), status=1).stderr
    assert "perf inject --itrace" in refusal
    writer.sample(faults, machine.at["leaf"])
    writer.sample(cycles, machine.at["leaf"])
    report, = ktop.profile("--input", writer.write(home / "perf.data")).reports
    assert (report["event"], report["samples"]) == ("cycles", 1)


@pytest.mark.parametrize("inherit", [0, INHERIT])
def test_a_leaders_samples_weigh_what_each_member_has_counted(ktop, machine, home, inherit):
    writer = machine.writer()
    group = {"fields": READ, "flags": inherit, "counts": 0b11101}  # time, id, group, lost
    cycles, misses = writer.event("cycles", **group), writer.event("misses", 0, 3, rate=0, **group)
    writer.thread(PID + 1)
    for name, tid, first, second in (("leaf", PID, 100, 7), ("middle", PID, 250, 7),
                                     ("outer", PID + 1, 1000, 10)):
        writer.sample(cycles, machine.at[name], words(2, 99, first, cycles, 0, second, misses, 0),
                      task=(PID, tid))
    given = "--input", writer.write(home / "perf.data"), "--symfs", machine.root
    assert periods(ktop.profile(*given)) == \
        {"leaf": 100, "middle": 150, "outer": 1000 if inherit else 750}
    assert periods(ktop.profile(*given, "-e", "misses")) == \
        {"leaf": 7, "outer": 10 if inherit else 3}


def test_without_a_build_id_only_symfs_is_trusted_by_path(ktop, machine, home):
    writer = Writer()
    writer.run(machine.program)
    writer.sample(writer.event("cycles"), machine.at["leaf"])
    data = writer.write(home / "perf.data")
    assert ktop.profile("--input", data).values("symbol") == {"[unknown]"}
    assert ktop.profile("--input", data, "--symfs", "/").values("symbol") == {"leaf"}


def raw_wait(task, nanoseconds, frames):
    data = struct.pack("IIQ", *task, nanoseconds) + chain(CONTEXT_USER, *frames) + words(0)
    return struct.pack("I", len(data) + 4) + data + bytes(4)


@pytest.mark.parametrize("raw", [False, True], ids=["perf 6.1", "perf 6.16"])
def test_off_cpu_sums_follow_their_tasks_exits(ktop, machine, home, raw):
    writer = machine.writer()
    cycles = writer.event("cycles")
    waits = writer.event("offcpu-time", 1, 10, RAW if raw else CALLCHAIN)
    deep, shallow = machine.frames("leaf middle outer"), machine.frames("middle outer")
    writer.thread(PID + 1)
    writer.sample(cycles, machine.at["outer"])
    writer.time += 3 * 10**9
    if raw:
        writer.sample(waits, TEXT, raw_wait((PID + 1, PID), 10**9, deep), task=(0, 0))
    writer.exit(PID + 1)
    writer.exit()
    for i, (frames, weight) in enumerate([(deep, (2 - raw) * 10**9), (shallow, 5000)]):
        rest = raw_wait((PID, PID + i), weight, frames) if raw else chain(CONTEXT_USER, *frames)
        writer.sample(waits, frames[0], rest, weight, SUMS_TIME + i, (PID, PID + i))
    given = "--input", writer.write(home / "perf.data"), "--symfs", machine.root
    profile = ktop.profile(*given, "-e", "offcpu-time")
    report, = profile.reports
    assert {row["symbol"]: row["period"] for row in profile.rows(comm="app") if row["period"]} == \
        {"leaf": 2 * 10**9, "middle": 5000}
    assert report["seconds"] == pytest.approx(3, abs=0.1) and "cpu_seconds" not in report
    assert report["time"][:4] == time.strftime("%Y", time.gmtime(given[1].stat().st_mtime))
    assert "outer middle leaf" in folded(ktop, *given, "-e", "offcpu-time")
    assert periods(ktop.profile(*given)) == {"outer": 1000}
    assert "whole run" in ktop.run(*given, "-e", "offcpu-time", "--since=-1h", status=1).stderr


def test_the_ring_files_of_a_folder_merge_by_time(ktop, machine, home):
    writer = Writer()
    cycles = writer.event("cycles")
    writer.features[RING_FILES] = words(1)
    writer.sideband(3, struct.pack("II", PID, PID) + b"before\0\0")
    folder = home / "perf.data"
    folder.mkdir()
    header = writer.write(folder / "data")
    assert "whole folder" in ktop.run("--input", folder, status=1).stderr
    # Each file has samples that need a record of the other.
    files = {"data.0": [], "data.10": []}
    for turn in range(6):
        first, second = sorted(files, reverse=turn % 2)
        writer.records = files[first]
        writer.sideband(3, struct.pack("II", PID, PID) + f"turn{turn}\0\0\0".encode())
        writer.records = files[second]
        for _ in range(300):
            writer.sample(cycles, machine.at["leaf"])
    for name, records in files.items():
        (folder / name).write_bytes(b"".join(records))
    (folder / "data.1").touch()
    for path in folder, header:
        rows = ktop.profile("--input", path, "--sort", "comm").rows()
        assert {row["comm"]: row["samples"] for row in rows} == {f"turn{n}": 300 for n in range(6)}
    os.truncate(folder / "data.0", (folder / "data.0").stat().st_size - 4)
    run = ktop.run("--format=json", "--input", folder)
    assert "data.0 is cut off" in run.stderr and run.profile.total("samples") == 1799


def test_a_kcore_folder_has_its_kernels_names(ktop, home):
    writer = Writer(OTHER)
    writer.map_kernel(TEXT, 0x1000)
    writer.sample(writer.event("cycles"), TEXT + 0x110)
    (home / "perf.data/kcore_dir").mkdir(parents=True)
    (home / "perf.data/kcore_dir/kallsyms").write_text(KALLSYMS)
    header = writer.write(home / "perf.data/data")
    for path in header.parent, header:
        assert ktop.profile("--input", path).values("symbol") == {"far_read"}
    assert ktop.profile("--input", shutil.copy(header, home)).values("symbol") == {"[kernel]"}


@pytest.mark.parametrize("size_error, name", [(0, "middle"), (16, "[kernel]")])
def test_without_a_build_id_a_vmlinux_must_have_the_recorded_size(ktop, home, size_error, name):
    (home / "root/boot").mkdir(parents=True)
    vmlinux = home / "root/boot/vmlinux-1.2.3"
    link(OTHER, vmlinux, "-Wl,--defsym=_text=leaf,--defsym=_etext=entry")
    at = symbols_of(vmlinux)
    writer = Writer(OTHER)
    writer.map_kernel(TEXT, at["entry"] - at["leaf"] + size_error)
    writer.sample(writer.event("cycles"), TEXT + at["middle"] - at["leaf"])
    data = writer.write(home / "perf.data")
    for flags in ["--symfs", home / "root"], ["--vmlinux", vmlinux]:
        assert ktop.profile("--input", data, *flags).values("symbol") == {name}


def test_deferred_callchains_join_their_samples(ktop, machine, home):
    writer = machine.writer()
    writer.map_kernel(TEXT, 0x1000)
    cycles = writer.event("cycles", fields=CALLCHAIN, flags=DEFER_CHAIN)

    def in_kernel(cookie):
        writer.sample(cycles, TEXT + 0x110, chain(CONTEXT_KERNEL, TEXT + 0x110, TEXT + 0x210,
                                                  CONTEXT_DEFERRED, cookie))

    in_kernel(7)
    in_kernel(8)
    writer.sample(cycles, machine.at["middle"], chain(CONTEXT_DEFERRED, 9))
    writer.sideband(22, words(9) + chain(*machine.frames("middle outer")))
    for _ in range(3):
        writer.time += 20 * 10**9
        in_kernel(7)
        writer.end_round()
    writer.sideband(22, words(7) + chain(*machine.frames("middle outer entry")))
    (home / "kallsyms").write_text(KALLSYMS)
    given = "--input", writer.write(home / "perf.data"), "--symfs", machine.root, \
        "--kallsyms", home / "kallsyms"
    counts = folded(ktop, *given)
    one = counts["outer middle"]
    assert counts == {"entry outer middle far_syscall_[k] far_read_[k]": 4 * one,
                      "far_syscall_[k] far_read_[k]": one, "outer middle": one}
    assert ktop.profile(*given).reports[0]["stacks"]["truncated"] >= 1


def test_another_architecture_has_names_and_frame_pointers(ktop, foreign, home):
    writer = foreign.writer()
    frames = foreign.frames("leaf middle outer entry")
    writer.sample(writer.event("cycles", fields=CALLCHAIN), frames[0], chain(CONTEXT_USER, *frames))
    given = "--input", writer.write(home / "perf.data"), "--symfs", foreign.root
    assert list(folded(ktop, *given)) == ["entry outer middle leaf"]


@pytest.mark.parametrize("arch", ["armv7l", "ppc64le"])
def test_callchains_of_unknown_worth_are_left_out(ktop, foreign, home, arch):
    writer = foreign.writer(arch)
    frames = foreign.frames("leaf middle")
    writer.sample(writer.event("cycles", fields=CALLCHAIN), frames[0], chain(CONTEXT_USER, *frames))
    run = ktop.run("--format=json", "--input", writer.write(home / "perf.data"), "--symfs",
                   foreign.root)
    assert run.profile.values("symbol") == {"leaf"} and "left out" in run.stderr


@pytest.mark.skipif(OTHER != "aarch64", reason="arm64 is this machine's own architecture")
@pytest.mark.parametrize("dump", [False, True], ids=["fp", "dwarf"])
@pytest.mark.parametrize("pc, linked, stack", [
    ("leaf", "middle", "entry outer middle leaf"),
    ("middle", "middle", "entry outer middle"),
    ("middle", "outer", "entry outer middle"),
])
def test_arm64s_link_register_gives_a_leafs_caller(ktop, foreign, home, dump, pc, linked, stack):
    writer = foreign.writer()
    at, sp, signature = foreign.at, 0xffffd000, 0x2b << 48
    if dump:
        event = writer.event("cycles", fields=CALLCHAIN | REGS_USER | STACK_USER,
                             flags=NO_USER_CHAIN, registers=2**33 - 1)
        rest = chain() + words(2, *[0] * 29, sp + 8, at[linked] | signature, sp, at[pc]) + \
            words(48, 0, sp + 32, at["outer"] | signature, 0, 0, at["entry"], 48)
    else:
        event = writer.event("cycles", fields=CALLCHAIN | REGS_USER, registers=1 << 30)
        rest = chain(CONTEXT_USER, at[pc], at["outer"], at["entry"]) + \
            words(2, at[linked] | signature)
    writer.sample(event, at[pc], rest)
    given = "--input", writer.write(home / "perf.data"), "--symfs", foreign.root
    found, = ktop.stacks(*given)
    assert (found.mark, " ".join(found.frames)) == (None, stack)
