"""--input shows what perf record took, and agrees with perf script on it."""

import json
import os
import re
import shutil
import struct
import subprocess
import time
from collections import Counter

import pytest

from harness import NO_FRAME_POINTERS, needs_program, needs_root, needs_sampling, parse_json

pytestmark = [needs_root, needs_sampling]

DWARF = "--call-graph=dwarf,8192"


@pytest.fixture
def perf(ktop):
    """Runs perf with the test's own HOME, and so its own cache."""
    needs_program("perf")

    def run(*args, stdout=subprocess.PIPE):
        return subprocess.run(["perf", *map(str, args)], env=ktop.env, cwd=ktop.home, check=True,
                              stdout=stdout, stderr=subprocess.DEVNULL).stdout

    return run


@pytest.fixture
def record(perf, home):
    def run(*args, name="perf.data"):
        perf("record", "-e", "cpu-clock", "-F", 2000, "-o", home / name, *args)
        return home / name

    return run


def script_stacks(perf, data):
    """perf's stacks, outermost first, each frame as (symbol, is in the kernel)."""
    text = perf("script", "-i", data, "--no-inline", "-F", "ip,sym,dso").decode()
    blocks = [re.findall(r"^\s*\w+ (.*) \((.*)\)$", block, re.M) for block in text.split("\n\n")]
    return [[(name, "kernel" in dso) for name, dso in reversed(block)] for block in blocks if block]


def test_counts_and_stacks_agree_with_perf_script(ktop, workloads, perf, record):
    programs = [workloads.build(name, NO_FRAME_POINTERS) for name in ("split", "allocator")]
    pids = ",".join(str(workloads.start(program).pid) for program in programs)
    data = record(DWARF, "-p", pids, "--", "sleep", 1.5)
    theirs = script_stacks(perf, data)
    report, = ktop.profile("--input", data).reports
    assert report["samples"] == len(perf("script", "-i", data, "-G", "-F", "tid").splitlines())

    # The two may choose different aliases, so only names that cannot have one are compared.
    own = {line.split()[-1] for program in programs for line in
           subprocess.check_output(["nm", "--defined-only", program], text=True).splitlines()}
    # perf stretches _init, which has no size, over the first PLT stub.
    own.remove("_init")

    def shape(frames):
        return tuple("kernel" if kernel else name if name in own else "library"
                     for name, kernel in frames)

    completed = Counter(shape(stack) for stack in theirs if stack[0][0] == "_start")
    ours = Counter()
    for stack in ktop.stacks("--input", data):
        ours[shape((name, name.endswith("_[k]")) for name in stack.frames)] += stack.count
    assert sum(completed.values()) > 500
    assert sum((completed & ours).values()) >= 0.99 * sum(completed.values()), completed - ours


@pytest.mark.parametrize("flags", [[], ["-g"], ["-z", DWARF], ["--buildid-mmap"],
                                   pytest.param(["-a"], marks=pytest.mark.alone),
                                   ["-k", "mono"], ["--threads", "-z"]], ids=" ".join)
def test_shares_are_right_in_each_kind_of_file(ktop, workloads, record, flags):
    data = record(*flags, "--", workloads.build("split"), 400)
    profile = ktop.profile("--input", data)
    assert len(profile.reports) == 1
    assert profile.share("sixty", comm="split") == pytest.approx(60, abs=6)
    assert ("stacks" in profile.reports[0]) == ("-g" in flags or DWARF in flags)
    latest = time.time() + 1
    assert time.strftime("%Y-%m-%dT%H", time.gmtime(os.stat(data).st_mtime - 1)) \
        <= profile.reports[0]["time"] <= time.strftime("%Y-%m-%dT%H:%M:%S~", time.gmtime(latest))


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "compressed"])
def test_the_pipe_form(ktop, workloads, children, flags):
    needs_program("perf")
    # The ring holds the whole run, so that a slow reader loses nothing.
    source = children.start(["perf", "record", "-q", "-e", "cpu-clock", "-m", "16M", DWARF, *flags,
                             "-o", "-", workloads.build("split"), 300], env=ktop.env,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stacks = ktop.stacks("--input", "-", stdin=source.stdout)
    assert stacks.ending_in("main", "sixty").total == pytest.approx(0.6 * stacks.total, rel=0.15)


def test_a_process_from_before_the_recording(ktop, workloads, record):
    split, chain = workloads.start("split"), workloads.start("chain")
    data = record("-p", f"{split.pid},{chain.pid}", "--", "sleep", 0.5)
    assert ktop.profile("--input", data).samples(comm="chain", symbol="inner")
    assert ktop.profile("--input", data, "-p", split.pid).values("comm") == {"split"}


@pytest.mark.parametrize("flag", ["-z", "--buildid-mmap"])
def test_a_recording_ends_when_its_file_was_written(ktop, workloads, record, flag):
    """With these, perf does not note the time of its last sample."""
    data = record(flag, "--", workloads.build("zeroes"), 100)
    written = 2_000_000_000
    os.utime(data, (written, written))
    lines = parse_json(ktop.run("--input", data, "--trace", "--format=json").stdout)
    end = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(written))
    assert lines[0]["time"][:19] < end and lines[-1]["time"][:19] <= end


def test_build_ids_in_the_mappings_that_perf_copied_from_proc(ktop, workloads, record):
    chain = workloads.start("chain")
    # With a delay, as with -a, an event of its own tracks the mappings.
    data = record("--buildid-mmap", "-D", 1, "-p", chain.pid, "--", "sleep", 0.5)
    assert ktop.profile("--input", data).samples(comm="chain", symbol="inner")


def test_a_clock_period_that_the_kernel_stretched_weighs_what_it_took(ktop, perf, home):
    perf("record", "-e", "cpu-clock", "-c", 1000, "-o", "short.data", "true")
    report, = ktop.profile("--input", home / "short.data").reports
    assert report["period"] >= 10000 * report["samples"] > 0


def test_intervals_and_pieces_add_up_and_repeat(ktop, workloads, record):
    data = record(DWARF, "--", workloads.build("split"), 1200)
    text = ktop.report("--input", data)
    assert ktop.report("--input", data) == text == ktop.report("--input", data, "--history=1M")
    parts = ktop.profile("--input", data, "-d", 0.25)
    assert len(parts.reports) >= 4
    assert parts.total("period") == ktop.profile("--input", data).total("period")


def test_a_replaced_binary_comes_from_perfs_cache_or_not_at_all(ktop, workloads, record, home):
    program = shutil.copy(workloads.build("split"), home)
    data = record("--", program, 200)
    os.unlink(program)
    shutil.copy(workloads.build("chain"), program)
    assert ktop.profile("--input", data).share("sixty") > 40
    shutil.rmtree(home / ".debug")
    assert ktop.profile("--input", data).values("symbol", dso="split") == {"[unknown]"}


def kernel_records(data):
    """The offset and type of each record in a file."""
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, misc, length = struct.unpack_from("IHH", data, at)
        if misc & 7 == 1:
            yield at, kind
        at += length


@pytest.fixture
def kernel_data(record):
    return record("-N", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=50000")


def test_a_kernel_that_has_moved_is_corrected(ktop, kernel_data, home):
    data = bytearray(kernel_data.read_bytes())
    for at, kind in kernel_records(data):
        # A mapping's start and reference address, or a sample's address.
        for field in {1: (16, 32), 9: (8,)}.get(kind, ()):
            address, = struct.unpack_from("Q", data, at + field)
            struct.pack_into("Q", data, at + field, address + 0x1e00000)
    (home / "moved.data").write_bytes(data)
    names = ktop.stacks("--input", kernel_data)
    assert names.where(lambda stack: "zero" in stack.frames[-1] or "stos" in stack.frames[-1])
    assert ktop.stacks("--input", home / "moved.data") == names


def test_another_kernels_samples_get_no_names_from_this_one(ktop, perf, kernel_data):
    listed = perf("buildid-list", "-i", kernel_data).decode()
    build_id = bytes.fromhex(re.search(r"(\w+) \[kernel", listed)[1])
    kernel_data.write_bytes(kernel_data.read_bytes().replace(build_id, build_id[::-1]))
    run = ktop.run("--format=json", "--input", kernel_data)
    assert run.profile.values("symbol", dso="[kernel]") == {"[kernel]"}
    assert "no symbols of the recorded kernel" in run.stderr


def test_one_of_several_events(ktop, workloads, record):
    data = record("-e", "page-faults/period=1/", "--", workloads.build("split"), 100)
    run = ktop.run("--format=json", "--input", data)
    assert json.loads(run.stdout)["event"] == "cpu-clock" and "-e chooses another" in run.stderr
    assert not ktop.profile("--input", data, "-e", "page-faults/period=1/").samples(symbol="sixty")
    assert "only of cpu-clock" in ktop.run("--input", data, "-e", "cycles", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["-z", "-m", 16]], ids=["plain", "compressed"])
def test_a_cut_file_gives_what_is_whole(ktop, workloads, record, flags):
    data = record(DWARF, *flags, "--", workloads.build("split"), 400)
    whole = ktop.profile("--input", data).total("samples")
    start, size = struct.unpack_from("QQ", data.read_bytes(), 40)
    os.truncate(data, start + size * 2 // 3)
    run = ktop.run("--format=json", "--input", data)
    assert "cut off" in run.stderr
    assert 0 < run.profile.samples(symbol="sixty") < parse_json(run.stdout)[0]["samples"] < whole


@pytest.mark.parametrize("content, cause", [
    (b"", "it is empty"),
    (b"a;b\n" * 10, "not perf.data or pprof"),
    (b"2ELIFREP" + bytes(96), "big-endian"),
    (b"PERFILE2" + struct.pack("Q", 104), "header is cut off"),
])
def test_what_is_no_recording_is_refused(ktop, home, content, cause):
    (home / "file").write_bytes(content)
    run = ktop.run("--input", home / "file", status=1)
    assert cause in run.stderr and not run.stdout


def test_perfs_other_files_are_refused(ktop, perf, home):
    perf("stat", "record", "-e", "task-clock", "-o", home / "stat.data", "true")
    assert "perf stat" in ktop.run("--input", home / "stat.data", status=1).stderr
    assert "no readable file" in ktop.run("--input", home, status=1).stderr


@pytest.fixture
def piped(perf, workloads, home):
    """A saved recording in the pipe form, which has no build ids."""
    program = shutil.copy(workloads.build("split"), home)
    time.sleep(0.02)
    with open(home / "piped.data", "wb") as data:
        perf("record", "-e", "cpu-clock", "-o", "-", program, 200, stdout=data)
    return home / "piped.data"


def test_a_later_perf_record_leaves_the_names_alone(ktop, piped, record, home):
    record("--", home / "split", 100)
    assert ktop.profile("--input", piped).share("sixty") > 40


def test_a_pipe_may_come_in_dribs(ktop, piped):
    run = ktop.start("--format=json", "--input", "-", stdin=subprocess.PIPE, bufsize=0)
    data = piped.read_bytes()
    run.process.stdin.write(data[:8])
    time.sleep(0.3)
    run.process.communicate(data[8:])
    assert run.wait().profile.share("sixty") > 40


def test_a_signal_ends_the_wait_for_a_silent_pipe(ktop):
    run = ktop.start("--input", "-", stdin=subprocess.PIPE)
    run.until(lambda: "pipe" in open(f"/proc/{run.pid}/wchan").read(), "ktop to wait")
    assert run.stop().stdout == ""


def test_iterations_count_recorded_seconds(ktop, workloads, record):
    data = record("--", workloads.build("split"), 2200)
    reports = ktop.profile("--input", data, "--iterations", 2).reports
    assert [report["seconds"] for report in reports] == [1, 1]


def test_several_events_are_reported_apart(ktop, workloads, perf, record):
    faults = "page-faults/period=1,name=faults/"
    data = record("-e", faults, "--", workloads.build("split"), 100)
    theirs = Counter(perf("script", "-i", data, "-F", "event").decode().replace(":", "").split())
    reports = ktop.profile("--input", data, "-e", "faults,cpu-clock").reports
    assert [(report["event"], report["samples"]) for report in reports] == \
        [(event, theirs[event]) for event in ("faults", "cpu-clock")]


@pytest.mark.parametrize("output", ["perf.data", "-"], ids=["file", "pipe"])
def test_a_tracepoints_fields_come_from_the_recording(ktop, home, output):
    needs_program("perf")
    # perf needs tracefs mounted, which this keeps to itself.
    made = subprocess.run(
        ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-",
         "perf", "record", "-q", "-e", "syscalls:sys_enter_read,syscalls:sys_enter_write", "-o",
         output, "dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=25", "status=none"],
        env=ktop.env, cwd=home, capture_output=True)
    if made.returncode:
        pytest.skip(f"perf cannot record tracepoints: {made.stderr}")
    if output == "-":
        (home / "perf.data").write_bytes(made.stdout)
    profile = ktop.profile("--input", home / "perf.data", "-e", "syscalls:*", "--sort", "count")
    assert [[row["samples"] for row in report["rows"] if int(str(row["count"]), 0) == 7]
            for report in profile.reports] == [[25], [25]]


def test_switches_are_traced_when_asked_for(ktop, perf, record):
    data = record("--switch-events", "--", "sh", "-c", "sleep 0.01; sleep 0.01")
    theirs = perf("script", "-i", data, "--show-switch-events").count(b"PERF_RECORD_SWITCH")
    plain, switches = (len(ktop.report("--input", data, "--trace", "--format=json", *flags)
                           .splitlines()) for flags in ([], ["--switch-events"]))
    assert switches - plain == theirs > 0
    run = ktop.run("--input", record("true"), "--trace", "--switch-events", status=1)
    assert "record with --switch-events" in run.stderr
