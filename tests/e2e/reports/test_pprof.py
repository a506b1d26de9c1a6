"""--format=pprof, as `go tool pprof` and a plain reader of the format see it."""

import os
import pty
import re
import signal
import subprocess

import pytest

from harness import ROOT, needs_sampling, needs_whole_system, wait_until
from harness.pprof import Pprof, go_pprof
from harness.fake_perf_data import CALLCHAIN, PID, Synthetic
from pytest import approx

pytestmark = needs_sampling

CLOCK = ("-e", "cpu-clock")
PPROF = ("--format=pprof", "-o", "out.pb.gz")
CPU_TYPES = [("samples", "count"), ("cpu", "nanoseconds")]


def profile_of(ktop, *args):
    ktop.run(*PPROF, *args)
    return Pprof.read(ktop.home / "out.pb.gz")


def start(ktop, *args):
    run = ktop.start(*PPROF, "-v", *args)
    return run.until(lambda: "rings:" in run.stderr, "the rings")


def test_go_tool_pprof_sees_shares_labels_build_id_and_code(ktop, workloads):
    program = workloads.build("split", ("-no-pie",))
    profile = profile_of(ktop, *CLOCK, "-F", 1000, "-g", "--", program, 600)
    build_id, = re.findall(r"Build ID: (\w+)",
                           subprocess.check_output(["readelf", "-n", program], text=True))

    top = go_pprof(ktop, "-top", "-tagfocus=comm=^split$", "out.pb.gz")
    assert top.startswith(f"File: split\nBuild ID: {build_id}\nType: cpu\n")
    for name, share in {"sixty": 60, "thirty": 30, "ten": 10}.items():
        assert float(re.search(rf"([\d.]+)% +{name}\n", top)[1]) == approx(share, abs=8)
    assert "PeriodType: cpu nanoseconds\nPeriod: 1000000\n" in go_pprof(ktop, "-raw", "out.pb.gz")
    assert {"comm", "pid", "tid"} <= set(re.findall(r"(\w+): Total",
                                                    go_pprof(ktop, "-tags", "out.pb.gz")))
    assert re.search(r"sixty\n +main\n", go_pprof(ktop, "-traces", "out.pb.gz"))

    assert profile.types == CPU_TYPES
    assert profile.total("cpu") == pytest.approx(600e6, rel=0.05)
    assert profile.duration == profile.notes("#slice")[0]["length"]
    assert profile.notes("#ktop")[0].items() >= {"version": 1, "stacks": "dwarf"}.items()

    code = go_pprof(ktop, "-disasm=sixty", program, "out.pb.gz")
    assert re.search(r"\n +\S+ +[\d.]+m?s +[0-9a-f]+: \w", code), code


def test_inlined_frames_have_their_files_and_lines(ktop, workloads):
    source = ROOT / "tests/workloads/inlined.c"
    lines = {text.split("line: ")[1].split()[0]: number
             for number, text in enumerate(source.read_text().splitlines(), 1) if "line: " in text}
    profile = profile_of(ktop, *CLOCK, "--inline", "--", workloads.build("inlined"), 200)

    hottest = max(profile.where("leaf"), key=lambda sample: sample.values["cpu"])
    assert [frame[:4] for frame in hottest.frames] == [
        ("leaf", str(source), lines["leaf"], True), ("middle", str(source), lines["middle"], True),
        ("outer", str(source), lines["call"], False)]
    assert re.search(r"[\d.]+ms +[\d.]+ms +\d+:\s+SPIN\(3000000\)",
                     go_pprof(ktop, "-list=^leaf$", "out.pb.gz"))


@needs_whole_system
def test_events_stay_apart_and_kernel_frames_hide_their_addresses(ktop, workloads):
    profile = profile_of(ktop, "-e", "page-faults/period=1/,cpu-clock", "--call-graph=fp", "--",
                         workloads.build("many_stacks"), 300)
    faults = profile.notes("#event")[0]["name"]
    assert profile.types == [*CPU_TYPES, (f"{faults}_samples", "count"), (faults, "count")]
    assert profile.default_type == faults
    assert not any(sample.values["cpu"] and sample.values[faults] for sample in profile.samples)
    assert profile.total(faults, "heads") >= 300 - sum(loss.get("lost", 0) for loss in
                                                       profile.notes("#loss"))
    kernel = {note["id"] for note in profile.notes("#mapping") if "kernel" in note}
    assert {frame.address for sample in profile.where(event=1) for frame in sample.frames
            if frame.mapping.id in kernel} == {0}


@needs_whole_system
def test_waits_have_their_reasons_and_wall_time_is_the_sum(ktop, workloads):
    workload = workloads.start("waiter", "mix")
    run = start(ktop, "--off-cpu", *CLOCK, "-g", "-p", workload.pid)
    workload.go()
    run.wait()
    profile = Pprof.read(ktop.home / "out.pb.gz")

    assert [name for name, _ in profile.types] == [
        "samples", "cpu", "off-cpu_samples", "off-cpu", "wall_samples", "wall"]
    for reason in "sleep", "poll", "lock":
        assert profile.total("off-cpu", f"in_{reason}", state="blocked", wait=reason)
    assert all(sample.values["wall"] == sample.values["off-cpu"] +
               sample.values["samples"] * sample.labels.get("ticks", 1) * profile.period
               for sample in profile.samples if sample.labels.get("event") != 2)
    assert "Type: off-cpu" in go_pprof(ktop, "-top", "-tagfocus=wait=sleep", "out.pb.gz")


@needs_whole_system
def test_filters_cgroups_odd_names_and_sighup(ktop, workloads, cgroup):
    program = ktop.home / os.fsdecode(b"odd\xff")
    program.write_bytes(workloads.build("split").read_bytes())
    program.chmod(0o755)
    workload = workloads.start(program)
    (cgroup / "cgroup.procs").write_text(str(workload.pid))
    run = start(ktop, *CLOCK, "-p", workload.pid, "--symbols", "sixty", "-d", 0.1)
    path = ktop.home / "out.pb.gz"
    run.process.send_signal(signal.SIGHUP)
    until_it_has_run(workload.pid, 0.1)
    assert run.status is None and not path.exists()
    run.stop()

    profile = Pprof.read(path)
    assert {sample.names[0] for sample in profile.samples} == {"sixty"}
    assert {(sample.labels["comm"], sample.labels["pid"], sample.labels["tid"])
            for sample in profile.samples} == {("odd\ufffd", workload.pid, workload.pid)}
    assert any(sample.labels.get("cgroup", "").endswith(cgroup.name) for sample in profile.samples)


def until_it_has_run(pid, seconds):
    def used():
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rsplit(b")")[-1].split()[11]) / os.sysconf("SC_CLK_TCK")

    enough = used() + seconds
    wait_until(lambda: used() >= enough, "the workload to run")


def test_a_recording_of_cycles_converts_exactly(ktop, workloads):
    recording = Synthetic(workloads.build("split", ("-no-pie",)), CALLCHAIN)
    for name, count in {"sixty": 6, "thirty": 3, "ten": 1}.items():
        for _ in range(count):
            recording.sample(recording.at[name])
    profile = profile_of(ktop, "--input", recording.write(ktop.home / "perf.data"))

    # At a fixed period, nothing tells how long a cycle took.
    assert profile.types == [("samples", "count"), ("cycles", "count")]
    assert (profile.period_type, profile.period) == (("cycles", "count"), 1000)
    assert {sample.names[0]: (sample.values["cycles"], sample.frames[0].address)
            for sample in profile.where(pid=PID)} == {
        name: (weight, recording.at[name])
        for name, weight in {"sixty": 6000, "thirty": 3000, "ten": 1000}.items()}


def test_a_command_cannot_write_into_the_profile(ktop):
    with open(ktop.home / "out.pb.gz", "wb") as output:
        run = ktop.run(*CLOCK, "--format=pprof", "--", "echo", "chatter", stdout=output)
    assert "chatter\n" in run.stderr
    assert Pprof.read(ktop.home / "out.pb.gz").types == CPU_TYPES


def test_a_terminal_gets_no_binary(ktop):
    master, slave = pty.openpty()
    with open(master), open(slave):
        assert "add -o FILE" in ktop.run("--format=pprof", stdout=slave, status=2).stderr


def test_the_screen_saves_its_window_and_names_its_filter(ktop, terminal, workloads):
    terminal.start("-g", *CLOCK, "--comms", "chain", "--", workloads.build("chain"), 200)
    terminal.until("The command has ended")
    terminal.until("inner")
    terminal.press("P", "End", "Enter")
    terminal.until(r"Saved \S+\.pb\.gz")
    profile = Pprof.read(*ktop.home.glob("ktop-*.pb.gz"))
    assert ["inner", "middle", "outer", "main"] in [sample.names[:4] for sample in profile.samples]
    assert "filter:  comms chain" in profile.comments
