"""Batch output where the reader, the file or the way of starting is out of the ordinary."""

import fcntl
import os
import signal
import stat
import subprocess

import pytest

from harness import needs_sampling, wait_until
from harness.ktop import STOPPED

pytestmark = needs_sampling


@pytest.fixture
def target(workloads):
    return ("-p", workloads.start("chain").pid)


@pytest.mark.parametrize("stream", ["stdout", "both"])
def test_a_signal_ends_it_though_the_pipe_is_stalled(ktop, workloads, home, stream):
    # One row is longer than the pipe, so the write starts and cannot finish.
    program = workloads.build("long_name", [f"-DFUNCTION={'x' * 70000}"])
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe, open(writer, "wb") as stdout:
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
        errors = {"stderr": stdout} if stream == "both" else {}
        run = ktop.start("-d", 0.1, "sh", "-c", f"{program} > /dev/null; exec sleep 60",
                         stdout=stdout, **errors)
        while b"xxx" not in pipe.read(100):
            pass
        assert os.get_blocking(writer)
        run.stop(signal.SIGTERM, STOPPED)
    assert errors or "the output is incomplete" in run.stderr


def test_a_closed_pipe_is_noticed_without_a_write(ktop, target):
    run = ktop.start("--format=folded", *target, stdout=subprocess.PIPE)
    run.process.stdout.close()
    assert run.wait(None).status == 0


def test_a_file_is_private_and_starts_empty(ktop, target, home):
    report = home / "report"
    for _ in range(2):
        ktop.run("--format=json", "-o", report, *target, "-d", 0.1, "--iterations", 1)
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert len(report.read_text().splitlines()) == 1


def test_each_tsv_file_has_one_header(ktop, target, home):
    log, rotated = home / "log", home / "log.1"

    def lines():
        return log.read_text().count("\n") if log.exists() else 0

    run = ktop.start("--format=tsv", "-o", log, *target, "-d", 0.1, "-E", 1)
    run.until(lambda: lines() > 1, "a row")
    run.process.send_signal(signal.SIGHUP)
    before = lines()
    run.until(lambda: lines() > before + 1, "more rows")
    log.rename(rotated)
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: lines() > 1, "a row in the new file").stop()
    for path in log, rotated:
        assert path.read_text().rfind("time\tevent") == 0


def test_a_failed_reopen_keeps_the_old_file(ktop, target, home):
    (home / "logs").mkdir()
    run = ktop.start("--format=json", "-o", "logs/log", *target, "-d", 0.1)
    wait_until(lambda: (home / "logs/log").exists() and (home / "logs/log").read_text(), "a report")
    log = (home / "logs").rename(home / "moved") / "log"
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: "cannot reopen logs/log" in run.stderr, "the warning")
    size = log.stat().st_size
    run.until(lambda: log.stat().st_size > size, "another report").stop()


def test_a_limit_on_file_size_is_an_error(ktop, target):
    run = ktop.run("-o", "log", *target, "-d", 0.1, under=["prlimit", "--fsize=300"], status=1)
    assert "File too large" in run.stderr


def test_nohup_is_obeyed(ktop, target):
    run = ktop.watch(*target, under=["nohup"])
    run.process.send_signal(signal.SIGHUP)
    before = len(run.profile.reports)
    run.until(lambda: len(run.profile.reports) > before + 3, "more reports").stop()
