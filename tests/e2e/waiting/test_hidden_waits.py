"""Idle waits that are hidden are counted, so a program that hangs is never an empty report."""

import re

import pytest

from harness import Profile, needs_whole_system, wait_until
from harness.pprof import Pprof
from harness.processes import thread_files

pytestmark = needs_whole_system

ONE_THREAD = r"1 idle thread is hidden \(0\.[23] s of waiting\); "


@pytest.fixture
def hung(workloads, cgroup):
    """The flags for a cgroup whose only thread waits on a pipe for ever."""
    workload = workloads.start("futexes")
    (cgroup / "cgroup.procs").write_text(str(workload.pid))
    wait_until(lambda: ") S " in thread_files(workload.pid, "stat")[workload.pid], "its wait")
    return "--off-cpu", "-G", cgroup.name


@pytest.mark.parametrize("format, stream", [("text", "stdout"), ("html", "stdout"),
                                            ("tsv", "stderr"), ("folded", "stderr"),
                                            ("pprof", "stderr")])
def test_each_format_tells_of_them(ktop, hung, format, stream):
    run = ktop.run(*hung, f"--format={format}", "--duration", 0.3)
    assert re.search(ONE_THREAD + "--idle shows them", getattr(run, stream))


def test_what_is_hidden_is_what_idle_shows(ktop, hung):
    hidden, shown = (ktop.profile(*hung, "--duration", 0.3, *more) for more in ((), ("--idle",)))
    assert not hidden.rows() and not shown.total("idle_period")
    assert hidden.total("idle_period") == pytest.approx(shown.period(), rel=0.01)
    assert shown.period() == pytest.approx(0.3e9, rel=0.01)
    assert not ktop.profile(*hung, "--duration", 0.1, "--comms", "other").total("idle_period")


def test_a_profile_keeps_the_count(ktop, hung):
    ktop.run(*hung, "-e", "cpu-clock", "--format=pprof", "-o", "out.pb.gz", "--duration", 0.3)
    assert [int(note["idle"]) for note in Pprof.read(ktop.home / "out.pb.gz").notes("#loss")] == \
        [pytest.approx(0.3e9, rel=0.01)]
    assert re.search(ONE_THREAD + "record with --idle",
                     ktop.run("--input", "out.pb.gz", "--format=text").stdout)


def test_the_screen_tells_of_them(terminal, hung):
    terminal.start(*hung, "-d", 0.2)
    terminal.until("1 idle thread is hidden")


def test_every_thread_of_a_deadlock_is_shown_or_counted(ktop, workloads, cgroup):
    workload = workloads.start(workloads.build_go("go_deadlock"))
    (cgroup / "cgroup.procs").write_text(str(workload.pid))

    def all_accounted_for(run):
        last = Profile(run.profile.reports[-1:])
        threads = (last.period() + last.total("idle_period")) / last.total("seconds") / 1e9
        return last.total("idle_period") and \
            threads == pytest.approx(len(thread_files(workload.pid, "stat")), rel=0.01)

    before = ktop.watch("--off-cpu", "-G", cgroup.name)
    workload.go()
    workload.expect("locked")
    after = ktop.watch("--off-cpu", "-G", cgroup.name)
    for run in before, after:
        run.until(lambda: all_accounted_for(run), "all of its threads").stop()
