"""The walkers on each kind of event and target: every sample counts once, or is counted as lost."""

import signal
from pathlib import Path

import pytest

from harness import ROOT, needs_whole_system
from harness.interpreters import Interpreter
from harness.processes import descriptors, wait_until
from harness.reports import Profile, Stacks
from harness.terminal import state_of

pytestmark = needs_whole_system

SCRIPT = ROOT / "tests/workloads/python/sampled.py"
PAGES = 3000
CLOCK = ("-e", "cpu-clock", "-c", 1_000_000)
FAULTS = ("-v", "-e", "page-faults", "-c", 1)


@pytest.fixture
def python():
    return Interpreter("python", "debian").path


@pytest.fixture
def play(workloads, python, home):
    return lambda scene: workloads.start(Path("env"), "-C", home, python, "-S", SCRIPT, scene)


def until_attached(run):
    run.until(lambda: "attached the BPF walkers" in run.stderr, "the walkers")


@pytest.mark.alone
def test_tasks_from_before_and_after_the_walker_count_once(ktop, python, home):
    run = ktop.watch(*CLOCK, "-s", "tid,symbol", "--", "sh", "-c",
                     f"{python} -S {SCRIPT} family > /dev/null; true")
    run.until(lambda: len(run.profile.values("tid", symbol="warm_up")) == 3, "three threads")
    (home / "go").touch()
    profile = run.wait().profile
    threads = profile.values("tid", symbol="measured")
    assert len(threads) == 4, profile
    for thread in threads:
        assert profile.samples(tid=thread, symbol="measured") == pytest.approx(300, rel=0.3)


def test_each_fault_has_its_script(ktop, play, home):
    run = ktop.start(*FAULTS, "--call-graph=fp", "-m", "8M", "--format=folded", "-p",
                     play("faults").pid)
    until_attached(run)
    (home / "go").touch()
    touches = Stacks.parse(run.wait().stdout).through("touch")
    assert touches.through("faults").total == pytest.approx(PAGES, abs=10)


def test_a_full_ring_loses_a_sample_once_and_not_its_frames_too(ktop, play, home):
    workload = play("faults")
    run = ktop.watch(*FAULTS, "-m", "16K", "-p", workload.pid)
    until_attached(run)
    run.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(run.pid) == "T", "ktop to stop")
    (home / "go").touch()
    workload.expect("done")
    run.process.send_signal(signal.SIGCONT)
    profile = run.wait().profile
    assert profile.total("lost") > PAGES / 2
    assert PAGES <= profile.samples() + profile.total("lost") < 1.1 * PAGES


def test_waits_show_under_their_functions(ktop, play):
    run = ktop.watch("--off-cpu", "-s", "wait,dso,symbol", "-p", play("waits").pid)
    for wait, symbol in ("futex", "stuck"), ("sleep", "nap"), ("lock", "contend"):
        run.until(lambda: run.profile.rows(wait=wait, dso="[python]", symbol=symbol), symbol)
    run.stop()


def test_stacks_on_demand_keep_the_names(terminal, python):
    terminal.start("-d", 0.2, "--", "sh", "-c", f"{python} -S {SCRIPT} both_parts; true")
    terminal.until(r"\[python\] +warm_up$")
    terminal.press("3")
    terminal.until(r"\bboth_parts\b")


@pytest.mark.alone
def test_the_walkers_come_and_go_and_tell_their_cost(ktop, workloads, play, cgroup):
    def join(workload):
        (cgroup / "cgroup.procs").write_text(str(workload.pid))
        return workload

    lookups = join(workloads.start("map_lookups"))
    lookups.go()
    run = ktop.watch("-v", *CLOCK, "-d", 0.3, "-G", cgroup.name).until_samples(50)
    assert not any("bpf" in link for link in descriptors(run.pid).values())
    assert run.profile.total("lost") == 0

    script = join(play("contend"))
    until_attached(run)
    script.process.kill()
    run.until(lambda: "detached the BPF walkers" in run.stderr, "the walkers to leave")
    seen = len(run.profile.reports) + 1
    run.until(lambda: len(run.profile.reports) > seen, "two more reports")
    reports = run.stop().profile.reports
    assert reports[-1]["lost"] == 0 < Profile(reports[seen:]).samples()
    assert Profile(reports).total("lost") > 0.05 * Profile(reports).samples()
    assert "--runtimes=off" in run.stderr
