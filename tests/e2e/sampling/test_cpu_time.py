"""Every figure of CPU time agrees with what the kernel has accounted to the process."""

import os
import re
import signal
import time
from collections import namedtuple

import pytest

from harness import (Profile, needs_root, needs_sampling, needs_user_sampling_only,
                     needs_whole_system, parse_json, wait_until)
from harness.pprof import Pprof
from harness.fake_perf_data import Synthetic
from harness.server import Server

pytestmark = needs_sampling
needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0),
                                    reason="needs CPUs 0 and 1")

Truth = namedtuple("Truth", "all user first_thread")

# Microseconds of work and of sleep, and milliseconds of both. With the timer's slack, the sum of
# the two is a period of 997 Hz.
BURSTS = (100, 850, 1200)
NAME = "intermittent"


def clock(rate=997, modifiers=""):
    return "-e", f"cpu-clock{modifiers}", "-F", rate


def cycles(rate=997):
    """The kernel adjusts the period of every event alike, so a tracepoint stands in for cycles."""
    return "-e", f"syscalls:sys_enter_getsid/freq={rate},name=cycles/"


EVENTS = [clock, pytest.param(cycles, marks=needs_root)]


def truth_of(line):
    return Truth(*(int(number) / 1e6 for number in line.split()))


def cpu_of(profile, **where):
    return sum(row["cpu_seconds"] for row in profile.rows(**where))


def beside(ktop, workload, *args, **options):
    """The workload is reaped at once, as under a shell, so its last moments cannot be read."""
    run = ktop.watch(*args, **options)
    workload.go()
    truth = truth_of(workload.read_line())
    workload.process.wait()
    reports = len(run.profile.reports)
    wait_until(lambda: run.status is not None or len(run.profile.reports) > reports, "a report")
    return (run.wait() if "-a" not in args and "-C" not in args else run.stop()).profile, truth


def as_command(ktop, workloads, flags, args):
    """The report, and the truth."""
    said = ktop.home / "said"
    report = ktop.home / "report"
    with open(said, "w") as stdout:
        ktop.run("-o", report, *flags, "--", workloads.build(NAME), *args, stdout=stdout)
    return report, truth_of(said.read_text().splitlines()[-1])


@pytest.mark.parametrize("rate", [99, 997])
@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("target", [pytest.param("-a", marks=needs_whole_system), "-p"])
def test_bursts_have_the_time_of_the_kernel(ktop, workloads, target, event, rate):
    workload = workloads.start(NAME, 150, 800, 2000 if rate == 99 else 1000)
    flags = ("-a",) if target == "-a" else ("-p", workload.pid)
    profile, truth = beside(ktop, workload, *flags, *event(rate), "-d", 0.5, "--sort", "pid")
    assert cpu_of(profile, pid=workload.pid) == pytest.approx(truth.all, rel=0.1)
    assert not any("cpu_estimated" in report for report in profile.reports)


@pytest.mark.parametrize("event", EVENTS)
def test_a_profile_of_a_command_has_it_too(ktop, workloads, event):
    path, truth = as_command(ktop, workloads, ("--format=pprof", *event()), BURSTS)
    pprof = Pprof.read(path)
    assert pprof.total("cpu") / 1e9 == pytest.approx(truth.all, rel=0.05)
    assert not any("estimate" in comment for comment in pprof.comments)


@needs_whole_system
def test_a_program_cannot_lock_to_the_timer(ktop, workloads):
    workload = workloads.start(NAME, *BURSTS)
    profile, truth = beside(ktop, workload, "-a", *clock(), "--sort", "pid")
    assert profile.period(pid=workload.pid) / 1e9 > truth.all / 2
    assert all(row["period"] % (10**9 // 997) == 0 for row in profile.rows())


@needs_root
def test_every_view_of_a_run_tells_the_same(ktop, workloads):
    workload = workloads.start(NAME, *BURSTS)
    folder = ktop.home / "recorded"
    live, truth = beside(ktop, workload, "-p", workload.pid, *cycles(), "--record", folder)
    replay = ktop.profile("--input", folder, "-d", "1m")
    processes = ktop.profile("--input", folder, "-d", "1m", "--processes")
    compared = ktop.profile("--input", folder, "-d", "1m", "--baseline", folder)
    percent = 100 * cpu_of(live) / replay.total("seconds")
    assert cpu_of(live) == pytest.approx(truth.all, rel=0.05)
    assert cpu_of(replay) == pytest.approx(cpu_of(live), abs=1e-4)
    assert replay.period() == live.period()
    assert processes.rows()[0]["cpu_percent"] == pytest.approx(percent, abs=0.02)
    assert sum(row["before"] for row in compared.rows()) == pytest.approx(percent, abs=0.1)


@needs_root
def test_metrics_have_the_time_of_the_kernel(ktop, workloads):
    workload = workloads.start(NAME, *BURSTS[:2], 1000)
    server = Server(ktop, "-a", event=cycles()[1])
    workload.go()
    truth = truth_of(workload.read_line())
    covered = server.metrics()["ktop_covered_seconds_total"]
    wait_until(lambda: server.metrics()["ktop_covered_seconds_total"] > covered + 1, "a second")
    assert float(server.metrics()["ktop_cpu_seconds_total"]) == pytest.approx(truth.all, rel=0.05)


@needs_root
def test_the_screen_has_the_time_of_the_kernel(terminal, workloads):
    workload = workloads.start(NAME, 50, 900, 60000)
    workload.go()
    terminal.start("-p", workload.pid, *cycles(), "--sort", "comm")
    terminal.until(r"live, [2-5]\.\d s")
    shown = re.search(rf"100\.0% +([\d.]+)% .*{NAME}", terminal.text())
    assert 0.5 < float(shown[1]) < 15


@pytest.mark.parametrize("mode", [":u", pytest.param(":k", marks=needs_root)])
def test_only_the_modes_that_the_event_sees_count(ktop, workloads, mode):
    workload = workloads.start(NAME, 1000, 0, 1000)
    profile, truth = beside(ktop, workload, "-p", workload.pid, *clock(modifiers=mode))
    seen = truth.user if mode == ":u" else truth.all - truth.user
    assert 0.1 < seen / truth.all < 0.9
    assert cpu_of(profile) == pytest.approx(seen, abs=0.05 * truth.all)


@needs_user_sampling_only
def test_without_privilege_only_user_time_counts(ktop, workloads, stranger):
    workload = workloads.start(NAME, 1000, 0, 1000, user=stranger)
    profile, truth = beside(ktop, workload, "-p", workload.pid, user=stranger)
    assert cpu_of(profile) == pytest.approx(truth.user, abs=0.05 * truth.all)


@needs_two_cpus
@pytest.mark.parametrize("event", EVENTS)
def test_a_chosen_thread_has_only_its_own_time(ktop, workloads, event):
    workload = workloads.start(NAME, *BURSTS, "threads")
    profile, truth = beside(ktop, workload, "-t", workload.pid, "-i", *event())
    assert cpu_of(profile) == pytest.approx(truth.first_thread, rel=0.1)


@needs_two_cpus
@needs_whole_system
@pytest.mark.parametrize("event", EVENTS)
def test_chosen_cpus_have_only_the_time_spent_there(ktop, workloads, event):
    workload = workloads.start(NAME, 600, 1300, 1500, "threads")
    profile, truth = beside(ktop, workload, "-C", 0, "-p", workload.pid, *event(), "-d", 0.5)
    assert cpu_of(profile) == pytest.approx(truth.first_thread, rel=0.1)


@pytest.mark.parametrize("flags", [pytest.param(("-a", "--comms", NAME), marks=needs_whole_system),
                                   ("-F", 99)])
def test_processes_that_ended_unread_share_what_is_left(ktop, workloads, flags):
    path, truth = as_command(ktop, workloads, ("--format=json", "-E", 0, "-e", "cpu-clock", *flags),
                             (1000, 0, 1500, "serial", 60))
    assert cpu_of(Profile(parse_json(path.read_text()))) == pytest.approx(truth.all, rel=0.1)


@needs_root
def test_processes_too_short_for_a_sample_have_their_time(ktop, workloads):
    path, truth = as_command(ktop, workloads, ("--format=json", "--processes", *clock(19)),
                             (1000, 0, 500, "serial", 50))
    reports = parse_json(path.read_text())
    if any("exit" in cure for report in reports for cure in report["missing"]):
        pytest.skip("needs the kernel's exit records")
    seconds = sum(row["cpu_percent"] / 100 * report["seconds"]
                  for report in reports for row in report["rows"])
    assert seconds == pytest.approx(truth.all, rel=0.1)


@needs_whole_system
def test_the_sampled_few_of_many_light_processes_stand_for_all(ktop, workloads):
    """Each has a fifth of a period, so their own clocks would give a fifth of the truth."""
    path, truth = as_command(ktop, workloads,
                             ("--format=json", "-a", *clock(99), "--sort", "comm", "-d", 1),
                             (2000, 800_000, 1, "crowd", 300))
    assert cpu_of(Profile(parse_json(path.read_text())), comm=NAME) == pytest.approx(truth.all,
                                                                                     rel=0.4)


def test_a_stall_spreads_its_losses_and_inflates_no_time(ktop, workloads):
    # Nothing tells when a task left the CPU of a full ring, so this one stays.
    split = workloads.start("split", under=("taskset", "-c", min(os.sched_getaffinity(0))))
    run = ktop.watch("-p", split.pid, *clock(), "-m", "8K", "-d", 0.5)
    os.kill(run.pid, signal.SIGSTOP)
    time.sleep(2.5)
    os.kill(run.pid, signal.SIGCONT)
    reports = run.until(lambda: len(run.profile.reports) > 7, "reports").stop().profile.reports
    lost = sum(report["lost"] for report in reports)
    assert lost > 100 and sum(report["lost"] > lost / 10 for report in reports) >= 3
    assert all(report["lost"] + report["samples"] < 1.1 * 997 * 0.5 for report in reports)
    assert all(report["cpu_seconds"] <= report["seconds"] + 1e-6 for report in reports)


def test_the_time_of_a_perf_data_is_an_estimate_that_follows_the_periods(ktop, workloads):
    recording = Synthetic(workloads.build("split", ("-no-pie",)), 0, frequency=1000)
    for _ in range(90):
        recording.sample(recording.at["ten"], period=100)
    for _ in range(10):
        recording.sample(recording.at["sixty"], period=8100)
    data = recording.write(ktop.home / "perf.data")
    ktop.run("--input", data, "--format=pprof", "-o", "out.pb.gz")
    pprof = Pprof.read(ktop.home / "out.pb.gz")
    assert [pprof.total("cpu", name) for name in ("ten", "sixty")] == [10**7, 9 * 10**7]
    assert any("estimate" in comment for comment in pprof.comments)
    for path in data, ktop.home / "out.pb.gz":
        profile = ktop.profile("--input", path)
        assert [report["cpu_estimated"] for report in profile.reports] == [True]
        assert cpu_of(profile, symbol="sixty") == 0.09


def test_the_losses_of_a_perf_data_are_spread_over_its_silence(ktop, workloads):
    recording = Synthetic(workloads.build("split", ("-no-pie",)), 0, frequency=1000)
    recording.sample(recording.at["ten"])
    recording.lose(4000, seconds=4)
    recording.sample(recording.at["ten"])
    profile = ktop.profile("--input", recording.write(ktop.home / "perf.data"), "-d", 1)
    assert profile.total("lost") == 4000
    assert [report["lost"] for report in profile.reports[:4]] == pytest.approx([1000] * 4, abs=1)
