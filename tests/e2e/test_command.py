"""In batch, a command runs as it would under `time`."""

import signal
from pathlib import Path

import pytest

from harness import needs_sampling, parse_json, wait_until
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
    run.until(lambda: "\n" in run.stdout, "the command to start").stop(signal.SIGTERM)
    wait_until(lambda: not Path("/proc", run.stdout.strip()).exists(), "the command to end")


def test_dwarf_stacks_of_a_short_command(ktop):
    run = ktop.run("--call-graph=dwarf,4096", "ls")
    assert ktop.config.name in run.stdout.splitlines()
