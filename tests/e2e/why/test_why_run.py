"""`--why` as a run, and view 5: targets, stages, formats and keys."""

import re
import shutil

import pytest

from harness import needs_root, needs_sampling, parse_json
from harness.processes import mover, wait_until

pytestmark = needs_sampling

JSON = "--why", "--format=json"


@pytest.fixture
def orders(workloads):
    """Eight threads that contend for one mutex, in reserve_stock."""
    return workloads.start("incident", "orders").pid


@needs_root
def test_text_from_a_process_whose_name_steers_terminals(ktop, workloads, home):
    program = shutil.copy(workloads.build("split"), home / "a\033[2Jb")
    pid = workloads.start(program).pid
    lines = ktop.run("--why", "-p", pid, "--duration", 0.6).stdout.splitlines()
    assert re.fullmatch(rf"1\. a\\x1b\[2Jb .*  \[pid {pid}\]", lines[0])
    assert re.fullmatch(r"\S+  \S+  Watched 0\.6 s; ktop used \d+\.\d\d s of CPU\.", lines[-1])


@needs_root
def test_a_command_is_stopped_when_the_time_is_up(ktop, workloads):
    ktop.config.write_text("[ktop]\nformat = folded\nevent = page-faults\ncomms = other\n")
    run = ktop.run("--why", "--duration", 0.6, "--", workloads.build("incident"), "orders",
                   status=143)
    assert re.search(r"^1\. orders .* lock, in reserve_stock", run.stdout, re.M)
    assert "--duration gives a command longer" in run.stderr


def test_a_command_that_ends_by_itself_gives_its_status(ktop):
    run = ktop.run("--why", "--", "sh", "-c", "exit 3", status=3)
    assert "Watched" in run.stdout and "--duration" not in run.stderr


def test_a_name_that_matches_nothing_is_not_healthy(ktop, orders):
    run = ktop.run("--why", "-p", orders, "--comms", "odrers", "--duration", 0.2)
    assert run.stdout.startswith("Cannot tell: no process of the target was seen.\n")


def test_without_root_it_says_what_is_missing(ktop, workloads, stranger):
    workloads.start("incident", "web", user=stranger)
    report, = parse_json(ktop.run(*JSON, "--duration", 0.4, user=stranger).stdout)
    assert report["findings"] == []
    assert "root" in report["missing"][0]


@needs_root
def test_a_long_run_takes_waits_for_three_seconds(ktop, orders):
    report, = parse_json(ktop.run(*JSON, "-p", orders, "--duration", 6).stdout)
    assert report["seconds"] == pytest.approx(6)
    assert report["waits_seconds"] == pytest.approx(3)
    assert {"kind": "lock", "pid": orders, "symbol": "reserve_stock"}.items() <= \
        report["findings"][0].items()


@pytest.mark.parametrize("flags, message", [
    (["--format=folded"], "--why prints text or json, not folded"),
    (["-e", "page-faults"], "--why chooses its own events"),
    (["--input", "recording"], "a recording lacks the figures"),
    (["-K"], "--why weighs all code"),
])
def test_flags_that_do_not_go_with_it(ktop, flags, message):
    assert message in ktop.run("--why", *flags, status=2).stderr


@needs_root
def test_from_the_first_screen_to_the_evidence(terminal, workloads, cgroup, quota):
    pid = workloads.start("incident", "api", under=[*mover(cgroup), *quota]).pid
    terminal.start("-p", pid)
    terminal.until(r"CPU quota.* Press 5\.$")
    terminal.press("5")
    terminal.until(r"Watched 3\.0 s, \d+ s ago")
    terminal.until(r"^ 1\. .*CPU quota(.|\n)*parse_json")
    terminal.press("Enter")
    wait_until(lambda: re.search(r"quota .*parse_json", terminal.selected()), "the finding's row")
    terminal.press("Escape")
    terminal.until(r"Watched 3\.0 s, \d+ s ago")
