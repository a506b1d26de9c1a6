"""What the screen adds to a run that began without it: stacks and sort keys."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import needs_sampling, needs_whole_system
from harness.workloads import NO_FRAME_POINTERS, SOURCES

pytestmark = needs_sampling

FAST = ("-e", "cpu-clock", "-d", 0.2)


@pytest.fixture
def chain(workloads):
    """Only its unwind table leads to its callers, and a run without stacks has not read that."""
    return workloads.build("chain", NO_FRAME_POINTERS)


def open_flames(terminal):
    terminal.until(r" inner$")
    assert "outer" not in terminal.text()
    terminal.press("3")
    for caller in "middle", "outer", "main":
        terminal.until(rf"\b{caller}\b")


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_task(terminal, workloads, chain, flag):
    terminal.start(*FAST, flag, workloads.start(chain).pid)
    open_flames(terminal)
    terminal.until(r"dwarf,8192")


def test_a_child_that_was_born_before(terminal, chain):
    terminal.start(*FAST, "--", "sh", "-c", f"{chain} & wait")
    open_flames(terminal)
    terminal.press("q")
    terminal.until_exit(143)


def test_a_child_that_has_outlived_the_target(terminal, workloads, chain):
    script = f"echo ready; read go; ({chain} 30000 > /dev/null; true) & echo $!; read go"
    target = workloads.start(Path("/bin/sh"), "-c", script)
    terminal.start(*FAST, "-p", target.pid)
    terminal.until(r"cpu-clock \d+ Hz")
    target.go()
    child = int(target.read_line())
    try:
        target.go()
        target.process.wait()
        open_flames(terminal)
    finally:
        os.kill(child, signal.SIGKILL)


def test_a_program_that_was_deleted_before(terminal, workloads, chain, home):
    copy = home / "chain"
    shutil.copy(chain, copy)
    terminal.start(*FAST, "-p", workloads.start(copy).pid)
    terminal.until(r" inner$")
    copy.unlink()
    open_flames(terminal)


def test_the_configured_method(terminal, workloads, home):
    (home / "config").write_text("[call-graph]\nrecord-mode = fp\n")
    terminal.start(*FAST, "--config", "config", "-p", workloads.start("chain").pid)
    open_flames(terminal)
    assert "dwarf" not in terminal.text()


@needs_whole_system
def test_the_whole_system(terminal, workloads, chain):
    workloads.start(chain)
    terminal.start(*FAST, "-a", "--comms", "chain")
    open_flames(terminal)


@needs_whole_system
def test_a_user(terminal, workloads, chain, stranger):
    workloads.start(chain, user=stranger)
    terminal.start(*FAST, "-u", stranger.pw_uid)
    open_flames(terminal)


@needs_whole_system
def test_a_cgroup(terminal, workloads, chain, cgroup):
    (cgroup / "cgroup.procs").write_text(str(workloads.start(chain).pid))
    terminal.start(*FAST, "-G", cgroup)
    open_flames(terminal)


def test_the_dump_grows(terminal, workloads):
    stack_depths = workloads.build("stack_depths", NO_FRAME_POINTERS)
    terminal.start(*FAST, "--", stack_depths, 60000, 20, "deep")
    terminal.until(r" deep$")
    terminal.press("2")
    terminal.until(r"dwarf,(32768|65528)")


def test_a_refusal_names_its_cure_and_sampling_goes_on(terminal, workloads, chain):
    terminal.start(*FAST, "-m", "4K", "-p", workloads.start(chain).pid)
    terminal.until(r" inner$")
    terminal.press("2")
    terminal.until(r"cannot hold one sample; give -m")
    terminal.press("1")
    terminal.until(r" inner$")
    assert not re.search(r"dwarf|complete", terminal.text())


def group_by(terminal, key):
    terminal.resize(160, 24)
    terminal.press("g")
    terminal.click(*terminal.find(f"]  {key}"))
    terminal.until(rf"\[\d\] +{key}$")
    terminal.press("Escape")


@needs_whole_system
def test_the_cgroup_of_a_process_that_has_gone(terminal, workloads, cgroup):
    workload = workloads.start("chain")
    (cgroup / "cgroup.procs").write_text(str(workload.pid))
    terminal.start(*FAST, "-p", workload.pid)
    terminal.until(r" inner$")
    workload.process.kill()
    group_by(terminal, "cgroup")
    terminal.until(rf"/{cgroup.name} .* inner$")


def test_the_lines_of_a_command_that_has_ended(terminal, workloads):
    source = (SOURCES / "inlined.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "line: own" in text)
    terminal.start(*FAST, "--", workloads.build("inlined"))
    terminal.until(r" outer$")
    terminal.until("ended")
    group_by(terminal, "srcline")
    terminal.until(rf" outer +inlined\.c:{line}$")
