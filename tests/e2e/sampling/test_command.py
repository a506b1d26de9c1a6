"""In batch, a command runs as it would under `time`."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import needs_sampling, needs_whole_system, parse_json, state_of, wait_until
from harness.ktop import STOPPED
from harness.sanitizer import not_under

pytestmark = needs_sampling


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0),
    ("exit 7", 7),
    ("kill -TERM $$", 128 + signal.SIGTERM),
])
def test_exit_status(ktop, script, status):
    assert ktop.run("sh", "-c", script, status=None).status == status


def test_missing_command(ktop):
    run = ktop.run("ktop-test-missing", status=None)
    assert run.status in (1, 127)
    assert "ktop-test-missing" in run.stderr


def test_streams_are_kept_and_the_report_apart(ktop, home):
    (home / "input").write_text("in\n")
    with open(home / "input") as stdin:
        run = ktop.run("--format=json", "-o", "report", "sh", "-c", "cat; echo err >&2",
                       stdin=stdin)
    assert run.stdout == "in\n"
    assert "err" in run.stderr.splitlines()
    assert parse_json((home / "report").read_text())


def test_flags_after_the_command_are_its_own(ktop):
    assert ktop.run("-o", "report", "echo", "-g", "--version").stdout == "-g --version\n"


def test_no_descriptor_leaks_into_the_command(ktop):
    assert ktop.run("-o", "report", "sh", "-c", "ls /proc/$$/fd").stdout.split() == ["0", "1", "2"]


@pytest.mark.parametrize("probe", [
    pytest.param(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
                 marks=not_under("TSan", because="the runtime's thread makes libc take a signal")),
    ["grep", "open files", "/proc/self/limits"],
], ids=["signals", "descriptor limit"])
def test_the_command_starts_as_it_would_alone(ktop, children, home, probe):
    limit = ["prlimit", "--nofile=512:"]
    with open(home / "alone", "w") as alone:
        children.start([*limit, *probe], stdout=alone).wait()
    assert ktop.run("-o", "report", *probe, under=limit).stdout == (home / "alone").read_text()


def test_the_command_does_not_outlive_the_run(ktop):
    run = ktop.start("-o", "report", "sh", "-c", "echo $$; exec sleep 60")
    run.until(lambda: "\n" in run.stdout, "the command to start").stop(signal.SIGTERM, STOPPED)
    wait_until(lambda: not Path("/proc", run.stdout.strip()).exists(), "the command to end")


@pytest.mark.parametrize("limit", [["--duration", 0.1], ["-d", 0.1, "--iterations", 1]],
                         ids=["duration", "iterations"])
def test_a_command_that_runs_out_of_time_has_not_succeeded(ktop, limit):
    assert "the command (sleep) was stopped" in ktop.run(*limit, "sleep", 60, status=STOPPED).stderr
    assert "stopped" not in ktop.run("--duration", 60, "true").stderr


def test_a_closed_pipe_stops_the_command(ktop):
    run = ktop.start("-d", 0.1, "sleep", 60, stdout=subprocess.PIPE)
    assert run.process.stdout.readline()
    run.process.stdout.close()
    assert "was stopped" in run.wait(STOPPED).stderr


def test_q_stops_the_command(terminal):
    terminal.start("sleep", 60)
    terminal.until("quit")
    terminal.press("q")
    terminal.until_exit(STOPPED)
    terminal.until(r"the command \(sleep\) was stopped")


def test_a_command_that_exits_with_0_on_sigterm_was_stopped_all_the_same(ktop):
    run = ktop.start("sh", "-c", "trap 'exit 0' TERM; echo ready; while :; do :; done")
    run.until(lambda: "ready" in run.stdout, "the trap").stop(status=STOPPED)


def test_a_command_that_ignores_sigterm_is_named(ktop):
    run = ktop.start("-o", "report", "sh", "-c", "trap '' TERM; echo $$; read line",
                     stdin=subprocess.PIPE)
    run.until(lambda: "\n" in run.stdout, "the trap").stop(status=STOPPED)
    assert f"pid {int(run.stdout)} still runs" in run.stderr
    assert state_of(int(run.stdout))


def test_a_command_that_only_times_another_target_may_be_stopped(ktop):
    assert "was stopped" in ktop.run("-p", os.getpid(), "--duration", 0.1, "sleep", 60).stderr
    ktop.run("-p", os.getpid(), "sh", "-c", "exit 7", status=7)


@pytest.mark.parametrize("path", [[], ["-o", "-"], ["-o", "/dev/stdout"]],
                         ids=["none", "dash", "device"])
@pytest.mark.parametrize("name", ["json", "tsv", "folded", "html", "pprof"])
def test_only_the_report_is_on_standard_output(ktop, name, path):
    run = ktop.run(f"--format={name}", *path, "echo", "rows processed: 50000")
    assert "rows processed" not in run.stdout
    assert "rows processed: 50000" in run.stderr.splitlines()


def test_a_report_on_standard_error_is_left_alone_too(ktop):
    run = ktop.run("--format=json", "-o", "/dev/stderr", "sh", "-c", "echo chatter >&2")
    assert run.stdout == "chatter\n"
    assert "chatter" not in run.stderr


def test_output_that_was_thrown_away_stays_away(ktop):
    run = ktop.run("--format=json", "echo", "chatter", stdout=subprocess.DEVNULL)
    assert "chatter" not in run.stderr


def test_without_standard_error_nothing_else_lands_in_the_report(ktop):
    run = ktop.run("--format=json", "-v", "echo", "chatter",
                   under=["sh", "-c", 'exec "$@" 2>&-', "sh"])
    assert len(parse_json(run.stdout)) == len(run.stdout.splitlines()) == 1


def test_dwarf_stacks_of_a_short_command(ktop):
    run = ktop.run("--call-graph=dwarf,4096", "ls")
    assert ktop.config.name in run.stdout.splitlines()


@needs_whole_system
def test_a_command_that_ends_at_once_has_its_kernel_names(ktop):
    """Its samples wait for unwind tables, and are counted only after the last slice has ended."""
    for _ in range(5):
        profile = ktop.profile("-e", "page-faults", "-c", 1, "-g", "--", "true")
        assert profile.rows(dso="[kernel]") and not profile.rows(symbol="[kernel]")
