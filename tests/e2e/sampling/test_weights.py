"""Weight taken is weight shown plus losses counted, at any rate or period."""

import os
import re
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import needs_program, needs_sampling, needs_whole_system, wait_until

pytestmark = needs_sampling

FAULTS = 20000


@pytest.mark.parametrize("rate, period", [
    ([], 10**9 // 997),
    (["-F", 250], 4_000_000),
    (["-F", 4000], 250_000),
    (["-c", 2_000_000], 2_000_000),
], ids=["default", "-F 250", "-F 4000", "-c"])
def test_a_clock_weighs_nanoseconds(ktop, workloads, rate, period):
    profile = ktop.profile("-e", "cpu-clock", *rate, "--", workloads.build("chain"), 400)
    # On some kernels a timer that fires late weighs several periods.
    assert all(row["period"] % period == 0 for row in profile.rows())
    # Loose, because the clock also runs while a hypervisor takes the CPU away.
    assert profile.samples() == approx(400e6 / period, rel=0.3)
    assert profile.period() == approx(400e6, rel=0.3)


def slowly_switched(delay):
    needs_program("strace")
    # LeakSanitizer cannot stop a process that strace holds.
    return {"env": {"LSAN_OPTIONS": "detect_leaks=0"},
            "under": ["strace", "-Dfqq", "--seccomp-bpf", "-o", os.devnull, "-e", "ioctl",
                      "-e", f"inject=ioctl:{delay}", "-P", "anon_inode:[perf_event]"]}


@pytest.mark.parametrize("delay", ["delay_enter", "delay_exit"])
def test_a_slow_start_or_stop_adds_no_time_and_no_weight(ktop, workloads, delay):
    """Turning events on and off takes long where ktop is starved, or has thousands of them."""
    spinner = workloads.start("spinner", under=["nice", "-n", -20])
    spinner.go()
    run = ktop.start("--format=json", "-e", "cpu-clock", "-p", spinner.pid, "-d", 0.25,
                     **slowly_switched(f"{delay}=300ms"))
    run.until_samples(1).stop()
    first, last = run.profile.reports[0], run.profile.reports[-1]
    for report in first, last:
        busy = sum(row["period"] for row in report["rows"]) / 1e9
        assert busy == approx(report["seconds"], abs=0.1)


def test_samples_lost_before_the_start_or_after_the_end_do_not_count(ktop, workloads):
    """The ring overflows while each call that turns an event on or off takes its time."""
    if int(os.uname().release.split(".")[0]) < 6:
        pytest.skip("events count their losses from Linux 6.0 on")
    spinner = workloads.start("spinner", under=["nice", "-n", -20])
    spinner.go()
    run = ktop.start("--format=json", "-e", "cpu-clock", "-p", spinner.pid, "-d", 0.25, "-m", 2,
                     **slowly_switched("delay_exit=600ms"))
    run.until_samples(1).stop()
    for report in run.profile.reports:
        assert (report["samples"] + report["lost"]) / 997 < report["seconds"] + 0.1


def test_highest_frequency(ktop):
    highest = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    clock_limit = 100_000
    assert f" {min(highest, clock_limit)} Hz" in ktop.report("-e", "cpu-clock", "-F", "max", "true")


@pytest.mark.parametrize("period", [10, 100])
def test_a_sample_weighs_the_period(ktop, workloads, period):
    profile = ktop.profile("-e", "page-faults", "-c", period, "--",
                           workloads.build("faults"), FAULTS)
    assert {report["event"] for report in profile.reports} == {"page-faults"}
    assert profile.period() == profile.samples() * period
    # Each CPU counts by itself, and may end short of a period or begin part way through one.
    assert profile.period(symbol="touch_page") == approx(FAULTS, abs=os.cpu_count() * period)


def test_folded_counts_samples_of_the_starting_rate(ktop, workloads):
    stacks = ktop.stacks("-e", "page-faults", "-c", 100, "--", workloads.build("faults"), FAULTS)
    assert stacks.ending_in("touch_page").total == approx(FAULTS / 100, abs=os.cpu_count())


def overflow_the_ring(run, faults):
    run.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.pid, os.WSTOPPED)
    faults.go()
    faults.expect("done")
    faults.process.wait()
    run.process.send_signal(signal.SIGCONT)
    return run.wait()


def test_lost_samples_are_counted(ktop, workloads):
    faults = workloads.start("faults", FAULTS)
    run = ktop.watch("-e", "page-faults", "-c", 1, "-m", 1, "-p", faults.pid)
    profile = overflow_the_ring(run, faults).profile
    assert profile.total("lost") > FAULTS / 2
    # The workload takes a few faults of its own on the way out.
    assert FAULTS <= profile.total("samples") + profile.total("lost") < FAULTS + 100


def test_a_format_without_totals_tells_of_losses_apart(ktop, workloads):
    faults = workloads.start("faults", FAULTS)
    run = ktop.start("--format=tsv", "-e", "page-faults", "-c", 1, "-m", 1, "-p", faults.pid)
    run.until(lambda: run.stdout, "the header line")
    assert int(re.search(r"lost (\d+)", overflow_the_ring(run, faults).stderr)[1]) > FAULTS / 2


def idle_seconds():
    return int(Path("/proc/stat").read_text().split()[4]) / os.sysconf("SC_CLK_TCK")


@needs_whole_system
def test_idle_is_left_out_unless_asked_for(ktop):
    flags = ("-a", "-e", "cpu-clock", "--sort", "pid,symbol")
    plain, with_idle = ktop.watch(*flags), ktop.watch(*flags, "--idle")
    enough = idle_seconds() + 0.5
    try:
        wait_until(lambda: idle_seconds() >= enough, "idle time", timeout=10)
    except AssertionError:
        pytest.skip("no CPU is idle")
    plain, with_idle = plain.stop().profile, with_idle.stop().profile
    assert with_idle.samples(pid=0)
    idle_loop = max(with_idle.values("symbol", pid=0),
                    key=lambda symbol: with_idle.samples(pid=0, symbol=symbol))
    assert not plain.rows(symbol=idle_loop)
    assert plain.total("period") == plain.period()
