"""--latency times each call, against a program that times itself."""

import csv
import json
import math
import re
import signal
import time

import pytest

from harness import needs_whole_system
from test_probes import needs_uprobes

pytestmark = [needs_uprobes, needs_whole_system]

SPEC = "handle kind=req->kind"
SLOW, STUCK, IDLE = "2", "7", "8"
RANKS = {"p50_ns": 50, "p90_ns": 90, "p99_ns": 99, "max_ns": 100}


@pytest.fixture
def program(workloads):
    return workloads.build("timed_calls")


def at_rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def rows_of(reports):
    return [row for report in reports for row in report["rows"]]


def test_recursion_threads_coroutines_and_calls_that_never_return(ktop, workloads, program):
    run = ktop.start("-x", program, "--latency", SPEC, "--latency", "syscall:*sleep,pause",
                     "--format=json", "-d", 60, "-o", "calls.json", "--", "sh", "-c",
                     f"exec {program} </dev/null")
    run.until(lambda: "done\n" in run.stdout, "the calls")
    time.sleep(0.2)
    run.stop(status=143)
    measured = {}
    for line in run.stdout.split("done")[0].splitlines()[1:]:
        kind, inside, outside = line.split()
        measured.setdefault(kind, []).append((int(inside), int(outside)))
    calls, syscalls = map(json.loads, (ktop.home / "calls.json").read_text().splitlines())
    rows = {row["kind"]: row for row in calls["rows"]}

    assert (calls["event"], calls["lost"]) == ("latency:handle", 0)
    assert set(rows) - {IDLE} == {*measured, STUCK}
    for kind, times in measured.items():
        row = rows[kind]
        assert row["calls"] == len(times) == sum(bar["calls"] for bar in row["histogram"])
        assert row["under_way"] == 0
        for key, percent in RANKS.items():
            inside, outside = (at_rank(each, percent) for each in zip(*times))
            assert 0.98 * inside <= row[key] <= 1.02 * outside, (kind, key)
    assert (rows[STUCK]["calls"], rows[STUCK]["under_way"], rows[STUCK]["p50_ns"]) == (0, 1, None)

    durations = [call["duration_ns"] for call in calls["slowest"]]
    assert len(durations) == 10 and durations == sorted(durations, reverse=True)
    slow, = (call for call in calls["slowest"] if call["arguments"] == f"kind={SLOW}")
    assert slow["duration_ns"] == rows[SLOW]["max_ns"]
    assert slow["stack"][:4] == ["handle", "serve", "mix", "main"]
    assert (calls["under_way"][0]["arguments"], calls["under_way"][0]["stack"][:3]) == \
        (f"kind={STUCK}", ["handle", "serve", "hang"])

    by_name = {row["syscall"]: row for row in syscalls["rows"]}
    assert set(by_name) <= {"clock_nanosleep", "pause"}
    assert by_name["clock_nanosleep"]["calls"] >= sum(map(len, measured.values()))
    assert by_name["clock_nanosleep"]["max_ns"] >= 300e6
    # Only a kernel with a tracepoint for each system call has the arguments' names.
    assert re.match(r"clock_nanosleep\((which_clock=0, flags=0, rqtp=|0, 0, )0x",
                    syscalls["slowest"][0]["arguments"])
    assert "handle" in syscalls["slowest"][0]["stack"]


def test_long_calls_are_seen_under_the_limit_on_overhead(ktop, workloads, program):
    hurried = workloads.start(program, "hurry")
    run = ktop.watch("-p", hurried.pid, "-x", program, "--latency", "tick microseconds",
                     "--latency", "syscall:getppid", "--max-overhead", 5)
    hurried.go()

    def limited(event):
        return [report for report in run.profile.reports
                if report["event"] == event and report.get("unwatched_seconds")]

    def slow_rows():
        return [row for row in rows_of(limited("latency:tick"))
                if row["microseconds"] == "30000" and row["calls"]]

    run.until(lambda: len(slow_rows()) >= 2, "slow calls among estimates").stop()
    assert all(row["p50_ns"] > 29.5e6 for row in slow_rows())


@pytest.mark.parametrize("flags", [["--filter", "fails == 1", "--max-overhead", 0],
                                   ["--max-overhead", 8]])
def test_a_call_that_was_left_does_not_take_an_unwatched_calls_return(ktop, workloads, program,
                                                                      flags):
    stumbler = workloads.start(program, "stumble")
    run = ktop.watch("-p", stumbler.pid, "-x", program, "--latency", "fail_if fails", *flags)
    stumbler.go()

    def with_left_calls():
        return [report for report in run.profile.reports
                if any(row["fails"] == "1" for row in report["rows"])]

    def with_unwatched_calls():
        return [report for report in run.profile.reports
                if "--filter" in flags or report.get("unwatched_seconds")]

    run.until(lambda: with_left_calls() and len(with_unwatched_calls()) > 10, "left calls").stop()
    assert not any(row["calls"] for row in rows_of(with_left_calls()) if row["fails"] == "1")


def test_a_lost_return_is_not_paired_with_a_later_one(ktop, workloads, program):
    hurried = workloads.start(program, "hurry")
    run = ktop.watch("-p", hurried.pid, "--latency", "syscall:*", "--max-overhead", 0, "-m", 16)
    hurried.go()
    run.until_samples(100)
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(1)
    run.process.send_signal(signal.SIGCONT)
    count = len(run.profile.reports)
    run.until(lambda: len(run.profile.reports) > count + 12, "reports after the stall").stop()
    assert sum(report["lost"] for report in run.profile.reports)
    assert max(row["max_ns"] or 0 for row in rows_of(run.profile.reports)
               if row["syscall"] == "getppid") < 0.8e9


def test_the_screen_opens_a_rows_slowest_calls(terminal, workloads, program):
    server = workloads.start(program)
    terminal.start("-p", server.pid, "-x", program, "--latency", SPEC,
                   "--filter", f"kind == {SLOW}", "-d", 0.2)
    terminal.until("latency:handle")
    server.go()
    terminal.until(r"p50 +p90 +p99 +Max")
    terminal.until(r"\dms +0 .*handle +2")
    terminal.press("Enter")
    terminal.until("handle < serve < mix < main")
    terminal.until(r"kind=2")


def test_tsv_has_no_durations_for_open_calls(ktop):
    run = ktop.start("--latency", "syscall:*", "--format=tsv", "-d", 0.1, "-E", 0, "sleep", 60)
    run.until(lambda: re.search(r"clock_nanosleep.*\n", run.stdout), "the open call")
    run.stop(status=143)
    row = next(row for row in csv.DictReader(run.stdout.splitlines(), delimiter="\t")
               if row["syscall"] == "clock_nanosleep")
    assert [row[key] for key in ("calls", "under_way", *RANKS)] == ["0", "1", "", "", "", ""]


def test_a_hierarchy_keeps_the_row_with_the_most_time_and_says_what_it_leaves_out(ktop):
    run = ktop.run("--latency", "syscall:clock_nanosleep,close", "-H", "-d", 60, "-E", 1,
                   "sleep", 0.3)
    assert re.search(r" 1 .* clock_nanosleep\n\.\.\. 1 more row with [\d.]+% of the calls\n",
                     run.stdout)


def test_go_functions_are_refused(ktop, workloads):
    run = ktop.run("-x", workloads.build_go("go_spinner"), "--latency", "main.main", "--force",
                   "--dry-run", status=2)
    assert "would crash a Go program" in run.stderr


@pytest.mark.parametrize("flags, complaint", [
    (["--latency", "syscall:raed"], "did you mean read?"),
    (["--latency", "syscall:"], "no system call matches"),
    (["--latency", "syscall:exit_group"], "never returns"),
    (["--latency", "syscall:read", "-C", "0"], "a call may return on another CPU"),
    (["--latency", "syscall:read", "--why"], "--latency"),
    (["-x", "libc", "--latency", "malloc%return"], "name a function alone"),
])
def test_what_cannot_be_timed_is_refused(ktop, flags, complaint):
    assert complaint in ktop.run(*flags, "--", "true", status=2).stderr
