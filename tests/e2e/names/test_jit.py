"""Names of generated code, from maps that the test writes for tests/workloads/jit.c.

The workload takes a new name for each phase, so every sample tells what it should be called.
"""

import os
import platform
import signal
import struct
import time
from pathlib import Path

import pytest

from harness import (FRAME_POINTERS, NO_FRAME_POINTERS, NOBODY, Stacks, needs_root,
                     needs_sampling, wait_until)
from harness.fake_perf_data import Synthetic
from harness.pprof import Pprof
from harness.processes import descriptors, thread_files

pytestmark = [needs_sampling,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="generates x86-64 code")]

UNKNOWN = "[unknown]"
SIZE = 0x100
BY_PHASE = ("--sort", "comm,dso,symbol")


def address(function):
    return 0x10000000 + SIZE * function


def line(function, name):
    return f"{address(function):x} {SIZE:x} {name}\n"


def append(path, data):
    with open(path, "ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def dump_header(flags=0):
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 0, time.monotonic_ns(), flags)


def record(kind, body, when=None):
    return struct.pack("<IIQ", kind, 16 + len(body), when or time.monotonic_ns()) + body


def load(function, name, code=b"\x90" * SIZE, when=None):
    start = address(function)
    return record(0, struct.pack("<II4Q", 0, 0, start, start, SIZE, 0) + name.encode() + b"\0" +
                  code, when)


def move(old, new):
    return record(1, struct.pack("<II5Q", 0, 0, address(new), address(old), address(new), SIZE, 0))


def unwinding_info():
    """For function 15, which pushes rbp in its first byte and pops it in its sixth."""
    cie = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b" + b"\x0c\7\x08\x90\1\0\0"
    rows = b"\x41\x0e\x10\x86\2\x45\x0e\x08\xc6\0\0"
    fde = struct.pack("<IIiIB", 24, len(cie) + 4, -SIZE - len(cie) - 8, SIZE, 0) + rows
    table, index = cie + fde, bytes(20)
    return record(4, struct.pack("<3Q", len(table + index), len(index), 0) + table + index)


class Jit:
    def __init__(self, ktop, workload):
        self.ktop = ktop
        self.workload = workload
        self.pid = workload.pid
        self.map = Path(f"/tmp/perf-{self.pid}.map")
        self.map.unlink(missing_ok=True)
        self.session = None

    def send(self, text):
        self.workload.process.stdin.write(f"{text}\n".encode())

    def do(self, text):
        self.send(text)
        self.workload.expect("done")

    def run(self, function, phase, milliseconds=40):
        self.do(f"run {function} {milliseconds} {phase}")

    def start_dump(self, flags=0):
        path = self.ktop.home / f"jit-{self.pid}.dump"
        path.write_bytes(dump_header(flags))
        self.do(f"map {path}")
        return path

    def watch(self):
        """Reports come as the run goes on."""
        self.session = self.ktop.watch("-p", self.pid, *BY_PHASE)

    def record(self, *args):
        """One report comes at the end."""
        self.session = self.ktop.start("-p", self.pid, "-d", 100,
                                       *(args or ("--format=json", *BY_PHASE)))
        wait_until(lambda: "ktop-collector\n" in thread_files(self.session.pid, "comm").values(),
                   "the collector")

    def await_report(self, phase):
        self.session.until_samples(1, comm=phase, dso="[jit]")

    def end(self):
        self.workload.process.stdin.close()
        return self.session.wait()

    def names(self):
        """Ends the run. The names that each phase got."""
        profile = self.end().profile
        return {phase: profile.values("symbol", comm=phase, dso="[jit]")
                for phase in profile.values("comm", dso="[jit]")}


@pytest.fixture
def start(ktop, workloads):
    started = []

    def start(*args, flags=FRAME_POINTERS, **options):
        started.append(Jit(ktop, workloads.start(workloads.build("jit", flags), *args, **options)))
        return started[-1]

    yield start
    for jit in started:
        jit.map.unlink(missing_ok=True)


@pytest.fixture
def jit(start):
    return start()


def test_a_map_is_followed_and_the_past_keeps_its_names(jit):
    append(jit.map, line(1, "superseded") + line(1, "first"))
    jit.record()
    jit.run(1, "a", 300)
    append(jit.map, line(2, "added"))
    jit.run(2, "b")
    append(jit.map, line(1, "second"))
    jit.run(1, "c", 300)
    jit.run(3, "d")
    names = jit.names()
    assert {phase: found - {UNKNOWN} for phase, found in names.items()} == \
        {"a": {"first"}, "b": {"added"}, "c": {"second"}, "d": set()}


def test_lines_that_come_faster_than_polls_give_no_wrong_name(jit):
    append(jit.map, line(1, "p0"))
    jit.record()
    for i in range(1, 30):
        append(jit.map, line(1, f"p{i}"))
        jit.run(1, f"p{i}", 15)
    jit.run(1, "p29", 300)
    names = jit.names()
    assert "p29" in names["p29"]
    assert all(found <= {phase, UNKNOWN} for phase, found in names.items()), names


def test_a_map_written_at_the_end_names_the_whole_run(jit):
    jit.record()
    jit.run(1, "a", 1200)
    jit.run(2, "b")
    append(jit.map, line(1, "one") + line(2, "two"))
    assert jit.names() == {"a": {"one"}, "b": {"two"}}


def test_a_map_written_at_the_end_names_a_whole_pprof_profile(jit):
    jit.record("--format=pprof", "-o", "out.pb.gz", "-d", 0.1)
    jit.run(1, "a", 400)
    append(jit.map, line(1, "one"))
    jit.end()
    profile = Pprof.read(jit.ktop.home / "out.pb.gz")
    generated = {note["id"] for note in profile.notes("#mapping") if "jit" in note}
    assert {frame.name for sample in profile.where(comm="a") for frame in sample.frames
            if frame.mapping.id in generated} == {"one"}


@pytest.mark.parametrize("written", [True, False])
def test_a_page_misses_only_the_names_that_no_map_gave_in_the_end(jit, written):
    jit.record("--format=html", "-d", 0.1)
    jit.run(1, "a", 400)
    if written:
        append(jit.map, line(1, "one"))
    page = jit.end().stdout
    assert ('["one",' in page, "has no JIT map" in page) == (written, not written)


@pytest.mark.parametrize("how", ["rewritten", "same size", "replaced"])
def test_a_new_map_takes_the_place_of_the_old(jit, how):
    append(jit.map, line(1, "old") + line(2, "two"))
    jit.watch()
    jit.run(1, "a")
    jit.await_report("a")
    if how == "replaced":
        jit.map.unlink()
    jit.map.write_text(line(1, "new") + line(3, "two" if how == "same size" else "longer"))
    jit.run(1, "b", 300)
    jit.await_report("b")
    jit.run(2, "c")
    names = jit.names()
    assert "old" in names["a"] and "new" not in names["a"]
    assert names["b"] - {UNKNOWN} == {"new"}
    assert names["c"] == {UNKNOWN}


def test_a_replaced_map_is_read_to_its_end(jit):
    append(jit.map, line(1, "old"))
    jit.watch()
    jit.run(1, "a")
    jit.session.until_samples(1, symbol="old").process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, jit.session.pid, os.WSTOPPED)
    append(jit.map, line(1, "last"))
    jit.run(1, "b")
    jit.map.unlink()
    append(jit.map, line(2, "other"))
    jit.session.process.send_signal(signal.SIGCONT)
    assert jit.names()["b"] <= {"last", UNKNOWN}


def test_odd_lines(jit):
    append(jit.map, "garbage\n\n12 zz no\nffffffffffffff00 1000 wraps\n" +
           f"0x{address(1):016X} 0X{SIZE:x} void a::b(int, char) [x]\r\n" +
           line(2, "n" * 65520 + " " + "0" * 200 + line(6, "inside")[:-1]) +
           f"  {address(3):x}\t{SIZE:x}\t_ZN5space4workEi\n" +
           f"{address(4):x} 0 empty\n1{address(4):016x} 100 overflows\n" +
           line(5, "partial")[:-3])
    jit.watch()
    for function in range(1, 7):
        jit.run(function, f"f{function}")
    jit.await_report("f6")
    append(jit.map, "al\n")
    jit.run(5, "whole")
    names = jit.names()
    assert names.pop("f5") <= {UNKNOWN, "partial"}
    assert names == {"f1": {"void a::b(int, char) [x]"}, "f2": {"n" * 1024},
                     "f3": {"space::work(int)"}, "f4": {UNKNOWN}, "f6": {UNKNOWN},
                     "whole": {"partial"}}


def make_stale(path):
    append(path, line(1, "wrong"))
    os.utime(path, (time.time() - 5,) * 2)


def make_foreign(path):
    if os.geteuid():
        pytest.skip("needs root to give a file away")
    append(path, line(1, "wrong"))
    os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)


def make_huge(path):
    append(path, line(1, "wrong"))
    os.truncate(path, 1 << 30)


@pytest.mark.parametrize("make", [make_stale, make_foreign, make_huge, os.mkfifo])
def test_a_map_that_cannot_be_trusted_names_nothing(jit, make):
    make(jit.map)
    jit.watch()
    jit.run(1, "a")
    assert jit.names() == {"a": {UNKNOWN}}


def test_a_symlink_is_not_followed(jit, home):
    append(home / "other", line(1, "wrong"))
    jit.map.symlink_to(home / "other")
    jit.watch()
    jit.run(1, "a")
    assert jit.names() == {"a": {UNKNOWN}}


def test_only_new_lines_of_a_stale_map_count(jit):
    make_stale(jit.map)
    jit.watch()
    jit.run(1, "a")
    jit.await_report("a")
    append(jit.map, line(2, "right"))
    jit.run(1, "b")
    jit.run(2, "c")
    assert jit.names() == {"a": {UNKNOWN}, "b": {UNKNOWN}, "c": {"right"}}


@needs_root
def test_a_map_of_the_process_user(start):
    jit = start(user=NOBODY)
    append(jit.map, line(1, "mine"))
    os.chown(jit.map, NOBODY.pw_uid, NOBODY.pw_gid)
    jit.watch()
    jit.run(1, "a")
    assert jit.names() == {"a": {"mine"}}


@needs_root
def test_a_map_written_as_its_container_ends(start):
    # The program is opened first, as the new /tmp hides it.
    jit = start(under=("unshare", "--mount", "--pid", "--kill-child", "sh", "-c",
                       'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3'))
    jit.pid = int(Path(f"/proc/{jit.pid}/task/{jit.pid}/children").read_text())
    jit.record()
    jit.run(1, "a", 300)
    tmp = Path(f"/proc/{jit.pid}/root/tmp")
    wait_until(lambda: any(descriptors(jit.session.pid, tmp.samefile).values()),
               "ktop to meet the container")
    append(tmp / "perf-1.map", line(1, "inside"))
    assert jit.names() == {"a": {"inside"}}


def test_a_forked_child_has_its_own_map(jit):
    append(jit.map, line(1, "parent"))
    jit.watch()
    jit.run(1, "a")
    jit.send("fork")
    child_map = Path(f"/tmp/perf-{jit.workload.read_line()}.map")
    jit.workload.expect("done")
    try:
        child_map.write_text(line(1, "child"))
        jit.run(1, "b")
        jit.await_report("b")
        assert jit.names() == {"a": {"parent"}, "b": {"child"}}
    finally:
        child_map.unlink()


def test_code_in_a_memfd(start):
    jit = start(1)
    append(jit.map, line(1, "one") + line(2, "two"))
    jit.watch()
    jit.run(2, "a")
    jit.await_report("a")
    assert jit.names() == {"a": {"two"}}


def test_a_jitdump_names_every_sample_exactly(jit):
    dump = jit.start_dump()
    append(dump, load(1, "p0", code=bytes(200_000)) + record(2, bytes(100)))
    jit.watch()
    jit.run(1, "p0")
    jit.await_report("p0")
    for i in range(1, 20):
        append(dump, load(1, f"p{i}"))
        jit.run(1, f"p{i}", 15)
    append(dump, move(1, 2) + load(3, "partial")[:-10])
    for function, phase in (2, "moved"), (1, "left"), (3, "partial"):
        jit.run(function, phase)
    assert jit.names() == {**{f"p{i}": {f"p{i}"} for i in range(20)},
                           "moved": {"p19"}, "left": {UNKNOWN}, "partial": {UNKNOWN}}


def test_records_that_were_held_in_a_buffer_correct_the_report(jit):
    dump = jit.start_dump()
    append(dump, load(1, "old") + load(2, "old"))
    jit.record()
    jit.run(1, "a")
    held = load(1, "new") + load(2, "new")
    jit.run(1, "b")
    jit.run(2, "c", 500)
    append(dump, held)
    names = jit.names()
    assert names["a"] <= {"old", UNKNOWN} and names["b"] <= {"new", UNKNOWN}
    assert names["c"] == {"new"}


@pytest.mark.parametrize("before, whole", [
    (unwinding_info, True),
    (lambda: unwinding_info() + load(2, "other"), False),
    (lambda: record(4, struct.pack("<3Q", 1 << 63, 20, 0)), False),
], ids=["its own", "another's", "damaged"])
def test_the_unwind_table_of_a_jitdump(start, before, whole):
    jit = start(flags=NO_FRAME_POINTERS)
    append(jit.start_dump(), load(1, "inner") + before() + load(15, "outer"))
    jit.record("--format=folded", "-g")
    jit.do("bare 1 150 a")
    stacks = Stacks.parse(jit.end().stdout).ending_in("outer", "call_back", "inner")
    right = stacks.where(lambda stack: not stack.mark and stack.frames[-5:-3] == ("main", "run")
                         if whole else stack.mark and stack.frames[0] == "outer")
    assert right.total > 0.95 * stacks.total > 0, stacks


@pytest.fixture
def replay(jit, ktop, workloads):
    """Shows a perf.data with the workload's pid, whose map can be nobody else's."""
    def replay(path, functions):
        data = Synthetic(workloads.build("split", flags=("-no-pie",)), 0, pid=jit.pid)
        data.map(address(0), address(16), path, code=True)
        for function in functions:
            data.sample(address(function))
        return ktop.run("--format=json", "--input", data.write(ktop.home / "perf.data"))

    return replay


@pytest.mark.parametrize("path", ["//anon", "/memfd:doublemapper (deleted)"])
def test_a_perf_data_is_named_from_the_map(jit, replay, path):
    append(jit.map, line(1, "one") + line(2, "old") + line(3, "same") * 2 + line(2, "new"))
    profile = replay(path, [1] + [2] * 2 + [3] * 4 + [4] * 8).profile
    counts = {name: profile.samples(dso="[jit]", symbol=name) for name in profile.values("symbol")}
    assert counts == {"one": 1, "same": 4, UNKNOWN: 10}


@pytest.mark.parametrize("make", [make_foreign, make_huge, os.mkfifo])
def test_a_perf_data_takes_no_map_that_cannot_be_trusted(jit, replay, make):
    make(jit.map)
    run = replay("//anon", [1] * 20)
    assert run.profile.values("symbol") == {UNKNOWN} and "is refused" in run.stderr


def test_a_perf_data_without_a_map(jit, replay):
    assert f"/tmp/perf-{jit.pid}.map" in replay("//anon", [1] * 20).stderr


def test_advice_for_code_in_a_memfd(start):
    jit = start(1)
    jit.record()
    jit.run(1, "a", 100)
    told = jit.end().stderr
    assert "has no JIT map. Start it with `DOTNET_PerfMapEnabled=3`" in told and "gone" not in told


def test_a_jitdump_on_another_clock(jit):
    append(jit.start_dump(flags=1), load(1, "one", when=1 << 62))
    jit.watch()
    jit.run(1, "a")
    jit.await_report("a")
    assert jit.names() == {"a": {"one"}}


def test_a_damaged_jitdump_names_nothing_after_the_damage(jit):
    append(jit.start_dump(), load(1, "old") + bytes(16) + load(1, "new"))
    jit.watch()
    jit.run(1, "a", 300)
    names = jit.names()
    assert UNKNOWN in names["a"] and "new" not in names["a"]


@pytest.mark.parametrize("method, flags", [("fp", FRAME_POINTERS), ("dwarf", NO_FRAME_POINTERS)])
def test_stacks_pass_through_generated_code(start, method, flags):
    jit = start(flags=flags)
    append(jit.map, line(0, "outer") + line(1, "inner"))
    jit.record("--format=folded", "--call-graph", method)
    jit.do("nest 1 300 a")
    stacks = Stacks.parse(jit.end().stdout).ending_in("inner")
    whole = stacks.ending_in("main", "run", "outer", "call_back", "inner")
    assert whole.where(lambda stack: not stack.mark).total > 0.95 * stacks.total > 0, stacks
