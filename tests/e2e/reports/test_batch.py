"""A batch run keeps time, and behaves in a pipeline, under a supervisor and on a full disk."""

import os
import select
import signal
import subprocess
from datetime import datetime

import pytest
from pytest import approx

from harness import Stacks, needs_sampling, parse_json, wait_until
from harness.ktop import STOPPED
from harness.processes import PATIENCE

pytestmark = needs_sampling

FORMATS = ["text", "json", "tsv", "folded"]


@pytest.fixture
def target(workloads):
    return ("-p", workloads.start("chain").pid)


def seconds(profile):
    return [report["seconds"] for report in profile.reports]


def test_iterations_give_whole_intervals(ktop, target):
    profile = ktop.profile(*target, "-d", 0.25, "--iterations", 3)
    assert seconds(profile) == [0.25] * 3
    times = [datetime.fromisoformat(report["time"]).timestamp() for report in profile.reports]
    assert [time - times[0] for time in times] == approx([0, 0.25, 0.5], abs=0.02)


def test_an_interval_is_a_second_by_default(ktop, target):
    assert seconds(ktop.profile(*target, "--iterations", 1)) == [1]


def test_duration_ends_with_the_part_interval(ktop, target):
    assert seconds(ktop.profile(*target, "-d", 0.2, "--duration", 0.5)) == approx([0.2, 0.2, 0.1])


def test_an_interval_without_samples_is_reported(ktop, workloads):
    asleep = workloads.start("faults")
    report = ktop.profile("-p", asleep.pid, "-d", 0.1, "--iterations", 2).reports[-1]
    assert (report["samples"], report["period"], report["rows"]) == (0, 0, [])


@pytest.mark.parametrize("flags", [[], ["--batch"], ["--stdio"]], ids=["none", "batch", "stdio"])
def test_reports_go_to_standard_output(ktop, target, flags):
    run = ktop.run(*flags, *target, "--duration", 0.3)
    assert "inner" in run.stdout
    assert "inner" not in run.stderr


def test_batch_on_a_terminal_prints_no_escape_codes(ktop, target):
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stdout:
        ktop.run("--batch", *target, "-E", 1, "--duration", 0.3, stdout=stdout,
                 env={"TERM": "xterm-256color"})
        stdout.write(b"the end")
        stdout.flush()
        shown = b""
        while not shown.endswith(b"the end"):
            shown += terminal.read(4096)
    assert b"inner" in shown
    assert b"\033" not in shown


def test_standard_input_is_never_read(ktop, target, home):
    (home / "input").write_text("q\n" * 10)
    with open(home / "input") as stdin:
        profile = ktop.profile(*target, "-d", 0.1, "--iterations", 3, stdin=stdin)
        assert os.lseek(stdin.fileno(), 0, os.SEEK_CUR) == 0
    assert len(profile.reports) == 3


@pytest.mark.parametrize("name", ["text", "json", "tsv"])
def test_each_report_is_flushed(ktop, target, name):
    run = ktop.start(f"--format={name}", *target, "-E", 1, "-d", 0.3, stdout=subprocess.PIPE)
    assert select.select([run.process.stdout], [], [], PATIENCE)[0]
    # Unflushed output would come as a full buffer.
    assert 0 < len(os.read(run.process.stdout.fileno(), 1 << 16)) < 4096
    assert run.status is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
@pytest.mark.parametrize("name", ["json", "folded"])
def test_a_signal_prints_the_part_interval(ktop, workloads, home, number, name):
    # A command starts only once ktop samples, so its word shows that there is something to report.
    run = ktop.start(f"--format={name}", "-d", 600, "-o", "report", "sh", "-c",
                     f"{workloads.build('chain')} 100; echo spun; exec sleep 60")
    run.until(lambda: "spun" in run.stdout, "the workload to end").stop(number, STOPPED)
    text = (home / "report").read_text()
    if name == "folded":
        assert Stacks.parse(text).ending_in("inner")
    else:
        report, = parse_json(text)
        assert report["seconds"] < 600
        assert report["rows"][0]["symbol"] == "inner"


def test_sighup_reopens_the_output(ktop, target, home):
    log, rotated = home / "log", home / "log.1"

    def has_report():
        return log.exists() and parse_json(log.read_text())

    run = ktop.start("--format=json", *target, "-d", 0.1, "-o", log)
    run.until(has_report, "a report")
    log.rename(rotated)
    run.process.send_signal(signal.SIGHUP)
    run.until(has_report, "a report in the new file").stop()
    old, new = parse_json(rotated.read_text()), parse_json(log.read_text())
    gap = datetime.fromisoformat(new[0]["time"]) - datetime.fromisoformat(old[-1]["time"])
    assert gap.total_seconds() == approx(0.1, abs=0.02)
    assert run.stdout == ""


def test_sighup_without_rotation_keeps_the_log(ktop, target, home):
    log = home / "log"
    run = ktop.start("--format=json", *target, "-d", 0.1, "-o", log)
    before = wait_until(lambda: log.exists() and parse_json(log.read_text()), "a report")
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: len(parse_json(log.read_text())) > len(before) + 2, "more reports").stop()
    assert parse_json(log.read_text())[:len(before)] == before


def test_sighup_ends_a_run_without_an_output_file(ktop, target):
    run = ktop.watch(*target)
    run.process.send_signal(signal.SIGHUP)
    assert run.wait(None).status == 0


def test_a_closed_pipe_ends_it_quietly(ktop, target):
    run = ktop.start(*target, "-d", 0.1, stdout=subprocess.PIPE)
    assert run.process.stdout.readline()
    said = run.stderr
    run.process.stdout.close()
    assert run.wait().stderr == said


@pytest.mark.parametrize("name", FORMATS)
def test_a_full_disk_ends_it_with_the_error(ktop, target, name):
    end = ["--duration", 0.3] if name == "folded" else []
    run = ktop.run(f"--format={name}", *target, "-d", 0.1, *end, "-o", "/dev/full", status=1)
    assert "No space left on device" in run.stderr


def test_a_full_disk_behind_standard_output(ktop, target):
    with open("/dev/full", "w") as full:
        run = ktop.run(*target, "-d", 0.1, stdout=full, status=1)
    assert "No space left on device" in run.stderr


def test_an_output_that_cannot_be_opened_starts_no_command(ktop, home):
    run = ktop.run("-o", "missing/report", "touch", "started", status=1)
    assert "missing/report: No such file or directory" in run.stderr
    assert not (home / "started").exists()
