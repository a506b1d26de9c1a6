"""What a server does to a program that runs for weeks: stops it, hangs up, and runs short."""

import contextlib
import itertools
import os
import re
import resource
import signal
import socket
import time
from datetime import datetime

import pytest
from pytest import approx

from harness import Profile, RawTerminal, needs_sampling, needs_user_sampling_only, wait_until
from harness.binaries import LIBRARY, spinner
from harness.processes import cpu_seconds, until_it_has_run
from harness.sanitizer import not_under

pytestmark = needs_sampling

ON_ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))

needs_no_sanitizer_files = not_under("ASan", "TSan", because="the runtime needs descriptors itself")


@contextlib.contextmanager
def stopped(run):
    run.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.pid, os.WSTOPPED)
    yield
    run.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def without_descriptors(run):
    """Those that it has stay open. It keeps the first eight for its whole run."""
    limits = resource.prlimit(run.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(run.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
    yield
    resource.prlimit(run.pid, resource.RLIMIT_NOFILE, limits)


def test_a_stop_costs_only_the_samples_that_are_counted_as_lost(ktop, workloads, home):
    split = workloads.start("split", under=ON_ONE_CPU)
    run = ktop.watch("-e", "cpu-clock", "-m", 1, "-p", split.pid, "--record", home / "recording")
    run.until_samples(1, symbol="sixty")
    with stopped(run):
        began = time.time()
        until_it_has_run(split, 0.4)
        ended = time.time()

    def since(profile):
        return Profile([report for report in profile.reports if end_of(report) > ended + 0.1])

    def end_of(report):
        return datetime.fromisoformat(report["time"]).timestamp()

    live = run.until(lambda: since(run.profile).samples(symbol="sixty"), "more").stop().profile
    assert live.total("lost") > 200
    assert end_of(live.reports[0]) < began + 0.01 and end_of(live.reports[-1]) < time.time() + 0.01
    for before, report in itertools.pairwise(live.reports):
        assert end_of(report) - end_of(before) == approx(report["seconds"], abs=0.01)
    # The ring was full by then, and what waited in it keeps its own time.
    assert {report["samples"] for report in live.reports
            if ended - 0.12 < end_of(report) < ended - 0.01} == {0}

    recorded = ktop.profile("--input", home / "recording")
    assert recorded.samples() == live.samples() and recorded.total("lost") == live.total("lost")
    assert recorded.total("seconds") == approx(live.total("seconds"), abs=0.01)


def test_the_time_of_a_stop_is_not_called_idle(ktop, workloads):
    split = workloads.start("split", under=ON_ONE_CPU)
    run = ktop.start("--batch", "-e", "cpu-clock", "-d", 0.1, "-p", split.pid)
    run.until(lambda: "busy" in run.stdout, "the first report")
    with stopped(run):
        until_it_has_run(split, 0.5)
        before = run.stdout.count("busy")
    run.until(lambda: run.stdout.count("busy") > before + 4, "the reports of the stop").stop()
    if os.cpu_count() > 64:
        pytest.skip("one busy CPU of so many rounds to 0%")
    assert "0" not in re.findall(r"busy (\d+)%", run.stdout)[before:before + 4]


@pytest.mark.parametrize("hangup", [signal.SIG_DFL, signal.SIG_IGN], ids=["plain", "nohup"])
def test_a_terminal_that_vanishes_leaves_a_whole_recording(ktop, workloads, home, hangup):
    split = workloads.start("split")
    raw = RawTerminal(ktop, "-d", 0.1, "-p", split.pid, "--record", home / "recording",
                      preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup))
    raw.until(b"sixty")
    raw.hang_up()
    assert not raw.run.wait().stderr
    assert ktop.profile("--input", home / "recording").samples(symbol="sixty")


def test_mappings_and_names_heal_after_lost_records(ktop, workloads):
    """No record follows the loss, so only a counter tells of it, and not when it was."""
    old, new = (workloads.build("serial_plugin", [*LIBRARY, f"-Dwork_NNNNNNNN={name}"])
                for name in ("old_work", "new_work"))
    swapper = workloads.start("library_swap", old, new, under=ON_ONE_CPU)
    run = ktop.watch("-p", swapper.pid)
    with stopped(run):
        time.sleep(0.2)  # so that ktop reads the counter before it comes to the old library
        swapper.go()
        swapper.expect("swapped")
    run.until_samples(20, comm="swapped", symbol="new_work").stop()
    assert "records of tasks and mappings were lost" in run.stderr
    _, *healed = itertools.dropwhile(
        lambda report: not Profile([report]).samples(symbol="new_work"), run.profile.reports)
    assert not Profile(healed).samples(symbol="old_work")


@needs_no_sanitizer_files
def test_names_come_back_with_the_descriptors(ktop, workloads):
    workload = workloads.start(spinner(workloads, "alpha"))
    run = ktop.watch("-p", workload.pid, "-g")
    with without_descriptors(run):
        workload.go()
        run.until_samples(20).until(lambda: "ulimit -n" in run.stderr, "the cure")
        assert not run.profile.samples(symbol="alpha")
    run.until_samples(20, symbol="alpha")
    run.until(lambda: run.profile.reports[-1]["stacks"]["complete"], "whole stacks")
    assert run.stop().stderr.count("ulimit -n") == 1


@needs_no_sanitizer_files
def test_a_client_that_cannot_be_accepted_makes_nothing_spin(ktop, workloads):
    run = ktop.watch("-p", workloads.start("spinner").pid, "--listen", 0)
    run.until(lambda: "127.0.0.1:" in run.stderr, "the address")
    port = int(re.search(r"127\.0\.0\.1:(\d+)", run.stderr)[1])
    with socket.socket() as client:
        with without_descriptors(run):
            client.connect(("127.0.0.1", port))
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            # Whatever the load, two that spin get about the same time.
            used = cpu_seconds(run.pid)
            until_it_has_run(workloads.start("split"), 0.3)
            assert cpu_seconds(run.pid) - used < 0.1
        client.settimeout(30)
        assert b" 200 " in client.recv(100)


@needs_no_sanitizer_files
@pytest.mark.parametrize("limit", [5, 8, 12])
def test_too_few_descriptors_to_start(ktop, home, limit):
    run = ktop.run("-g", "touch", "ran", under=["prlimit", f"--nofile={limit}"], status=1)
    assert re.fullmatch(r"ktop: .*too many open files.*\n", run.stderr, re.I)
    assert not (home / "ran").exists()


@needs_user_sampling_only
def test_no_lockable_memory_is_left(ktop, workloads, stranger):
    """Each run takes what it can of the user's allowance."""
    chain = workloads.start("chain", user=stranger)

    def start():
        run = ktop.start("--format=json", "-d", 0.02, "-p", chain.pid, "--call-graph=dwarf,8192",
                         user=stranger, under=["prlimit", "--memlock=0"])
        wait_until(lambda: run.stdout or run.status is not None, "a report or the end")
        return run

    holders = []
    while (run := start()).status is None:
        holders.append(run)
        assert len(holders) < 20
    assert run.status == 1 and "ulimit -l" in run.stderr and not run.stdout
    holders[0].stop()
    start().until_samples(5, symbol="inner")
