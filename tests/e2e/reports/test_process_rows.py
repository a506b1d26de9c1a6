"""Rows and flame graphs go by the name of the process, so that numbered threads split nothing."""

import json
import re
import subprocess
from http.client import HTTPConnection

import pytest
from pytest import approx

from harness import needs_program, needs_sampling, needs_whole_system, state_of, wait_until
from harness.fake_recording import Recorded

CLOCK = ("-e", "cpu-clock")
PROGRAM = "numbered_threads"
NAME = PROGRAM[:15]
WORKERS = {f"worker-{number}" for number in range(8)}


@pytest.fixture
def pool(home):
    """A recording of `shop`: 60 samples of `hot` in six threads, and 40 of `minor` in its first."""
    recorded = Recorded().second(0).sample(40, "minor", "main")
    for number in range(6):
        recorded.sample(10, "hot", "work", comm=f"worker-{number}", process="shop", tid=11 + number)
    return ("--input", recorded.write(home / "pool"))


def check_one_row(profile):
    assert profile.values("comm", symbol="shared_work") == {NAME}
    assert profile.share("shared_work") == approx(75, abs=8)


@needs_sampling
def test_numbered_threads_share_a_row(ktop, workloads):
    profile = ktop.profile(*CLOCK, "-d", 60, "--record", "folder", "--", workloads.build(PROGRAM))
    assert profile.rows()[0]["symbol"] == "shared_work"
    check_one_row(profile)
    check_one_row(ktop.profile("--input", "folder"))
    by_thread = ktop.profile("--input", "folder", "--sort", "comm,symbol")
    assert by_thread.values("comm", symbol="shared_work") == WORKERS


@needs_sampling
@pytest.mark.parametrize("main_exits", [0, 1])
def test_threads_that_were_named_before_ktop_started(ktop, workloads, main_exits):
    workload = workloads.start(PROGRAM, main_exits)
    wait_until(lambda: not main_exits or not state_of(workload.pid), "the main thread to exit")
    check_one_row(ktop.follow(workload, *CLOCK))


@needs_sampling
def test_threads_in_a_perf_data(ktop, workloads, home):
    needs_program("perf")
    subprocess.run(["perf", "record", "-N", "--no-bpf-event", *CLOCK, "-F", "997", "-o",
                    home / "perf.data", workloads.build(PROGRAM)], check=True, capture_output=True,
                   stdin=subprocess.DEVNULL, env=ktop.env)
    check_one_row(ktop.profile("--input", "perf.data"))


@needs_whole_system
def test_waits_go_by_process_too(ktop, workloads):
    workload = workloads.start(PROGRAM)
    assert ktop.follow(workload, "--off-cpu").values("comm") == {NAME}


@needs_sampling
@pytest.mark.parametrize("flags, name", [((), NAME), (("--sort", "comm"), "helper")])
def test_metrics_have_a_series_for_each_process(ktop, workloads, flags, name):
    def commands():
        client = HTTPConnection("127.0.0.1", int(port), timeout=10)
        client.request("GET", "/metrics")
        return set(re.findall(r'comm="(.*?)"', client.getresponse().read().decode()))

    workload, keeper = workloads.start(PROGRAM), workloads.start(PROGRAM)
    run = ktop.watch(*CLOCK, "--listen", 0, "-p", f"{workload.pid},{keeper.pid}", *flags)
    port, = re.findall(r"listening on http://\S+:(\d+)/", run.stderr)
    workload.go()
    run.until(lambda: name in commands(), f"a series for {name}")
    assert flags or commands() == {NAME, "other"}


@pytest.mark.parametrize("flags, titles, names", [
    ("", "comm dso symbol", "shop shop hot"),
    ("--sort +pid", "comm dso symbol pid", "shop shop hot 10"),
    ("--fields +pid", "comm dso symbol pid", "shop shop hot 10"),
    ("--fields sample", "comm dso symbol", "shop shop hot"),
    ("--sort process,symbol", "process symbol", "shop hot"),
    ("--fields process,symbol", "process symbol", "shop hot"),
    ("--sort +comm --symbols hot", "process dso symbol comm", "shop shop hot worker-0"),
    ("--sort +tid --symbols hot", "comm dso symbol tid", "worker-0 shop hot 11"),
    ("--sort comm --symbols hot", "comm", "worker-0"),
])
def test_columns_and_members(ktop, pool, flags, titles, names):
    first = dict(zip(titles.split(), names.split()))
    figures = {"time", "event", "self", "children", "samples", "period", "cpu_seconds"}
    heading, line, *_ = ktop.report(*pool, "--format=tsv", *flags.split()).splitlines()
    cells = zip(heading.split("\t"), line.split("\t"), strict=True)
    assert [cell for cell in cells if cell[0] not in figures] == list(first.items())
    row = ktop.profile(*pool, *flags.split()).rows()[0]
    assert {key: str(row[key]) for key in row.keys() - figures} == first


def test_a_hierarchy_starts_at_the_process(ktop, pool):
    text = ktop.report(*pool, "--hierarchy", "--no-children")
    assert re.search(r"Command / Object / Symbol\n100.00% +shop\n100.00% +shop\n 60.00% +hot", text)


def test_folded_stacks_name_threads_unless_asked_for_processes(ktop, pool):
    assert "worker-3;work;hot 10\n" in ktop.report(*pool, "--format=folded")
    assert ktop.report(*pool, "--format=folded", "--sort", "process") == \
        "shop;main;minor 40\nshop;work;hot 60\n"


def test_a_profile_does_not_differ_from_its_folded_stacks(ktop, pool, home):
    (home / "stacks").write_text(ktop.report(*pool, "--format=folded"))
    for now, before in (pool[1], "stacks"), ("stacks", pool[1]):
        assert ktop.profile("--input", now, "--baseline", before).values("change") == {0}


def test_html_has_a_root_for_each_process(ktop, pool):
    def names(*flags):
        page = ktop.report(*pool, "--format=html", *flags)
        return str(json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1]))

    assert "hot" in names() and "worker-3" not in names()
    assert "worker-3" in names("--sort", "comm")


def test_threads_are_a_key_away_on_the_screen(terminal, pool):
    terminal.start(*pool)
    for view, by_process in ("1", r"60\.0%.* shop +shop +hot"), ("2", r"100\.0%.* shop"), \
            ("3", r"shop.*\n.*main.*work"):
        terminal.until("1 Functions")
        terminal.press(view)
        terminal.until(by_process)
        assert "worker" not in terminal.text()
        terminal.press("T")
        terminal.until("worker")
        terminal.press("T")
        terminal.until("worker", present=False)


def test_zooming_into_a_process_keeps_all_its_threads(terminal, pool):
    terminal.start(*pool)
    terminal.until("shop +hot")
    terminal.press("t", "T")
    terminal.until(r"› shop(.|\n)*shop +shop +minor(.|\n)*worker-5 +shop +hot")


def test_a_text_report_opens_with_totals_by_process(ktop, home):
    recorded = Recorded().second(0).sample(30, "a", "main").sample(10, "b", "main", tid=11)
    for pid in range(5):
        recorded.sample(11 - pid, "serve", comm="web\x1b", pid=20 + pid, tid=20 + pid)
    for pid in range(5):
        recorded.sample(5 - pid, "tick", comm=f"job{pid}", pid=30 + pid, tid=30 + pid)
    shop = ("--input", recorded.write(home / "shop"))
    assert ktop.report(*shop, "-E", 1).splitlines()[1] == (
        "by process: web\\x1b (20, 21, 22 and 2 more) 45.00%, shop (10) 40.00%, job0 (30) 5.00%, "
        "job1 (31) 4.00%, job2 (32) 3.00%, 2 more 3.00%")
    assert "by process: shop (10) 40.00%\n" in ktop.report(*shop, "--comms", "shop")
    assert "by process" not in ktop.report(*shop, "--sort", "comm,symbol")


def test_totals_by_process_follow_filters_and_outlast_countless_pids(ktop, home):
    recorded = Recorded()
    for second in range(4):
        recorded.second(second).sample(15000, "a", "main").sample(7500, "b", "main")
        for pid in range(100 + 22500 * second, 100 + 22500 * (second + 1)):
            recorded.sample(1, "c", comm="job", pid=pid, tid=pid)
    jobs = ("--input", recorded.second(4).write(home / "jobs"), "--history", "1M")
    assert re.search(r"shop \(10\) 50.00%, job \(100, 101, 102 and over \d+ more\) 50.00%",
                     ktop.report(*jobs))
    assert "by process: shop (10) 16.67%\n" in ktop.report(*jobs, "--symbols", "b")


def test_saved_text_has_the_totals_and_the_application_before_start_up(terminal, ktop, home):
    recorded = Recorded().second(0).sample(30, "find", "serve", "main", "_start")
    recorded.sample(10, "tick", comm="job", pid=30, tid=30)
    shop = ("--input", recorded.write(home / "shop"), "-g")
    terminal.start(*shop)
    terminal.until(r"recorded(.|\n)*serve(.|\n)*_start")
    terminal.press("P", "Down", "Enter")
    terminal.until(r"ktop-\S+\.txt")
    for text in next(home.glob("ktop-*.txt")).read_text(), ktop.report(*shop):
        assert "by process: shop (10) 75.00%, job (30) 25.00%\n" in text
        assert re.findall(r"(?m)^ +0\.00% .* (\S+)$", text) == ["main", "serve", "_start"]
