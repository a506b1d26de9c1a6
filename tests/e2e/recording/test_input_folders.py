"""--input of recorded folders, and of several inputs."""

import os

import pytest

from harness import needs_sampling, parse_json
from harness.fake_recording import Recorded, at
from harness.fake_perf_data import Synthetic

UTC = {"TZ": "UTC"}
MONTH = 30 * 86400


@pytest.fixture
def folder(home):
    """Ten seconds, ten more a quarter of an hour on, and two a month later."""
    Recorded().seconds(0, 10, 5, "early", "main").write(home / "rec", 1)
    Recorded().seconds(900, 10, 7, "late", "main", pid=20, tid=21, cpu=1,
                       comm="cron").write(home / "rec", 2)
    Recorded().seconds(MONTH, 2, 1, "last", "main").write(home / "rec", 3)
    return home / "rec"


def test_gaps_are_in_no_span_and_no_report(ktop, folder):
    whole, = ktop.profile("--input", folder).reports
    assert (whole["seconds"], whole["samples"]) == (22, 122)
    each = ktop.profile("--input", folder, "-d", 1).reports
    assert [(one["seconds"], one["samples"]) for one in each] == \
        [(1, 5)] * 10 + [(1, 7)] * 10 + [(1, 1)] * 2
    assert len(ktop.profile("--input", folder, "--iterations", 3).reports) == 3


def test_a_range_is_cut_to_the_second_and_reads_only_its_files(ktop, folder):
    for path in (min(folder.iterdir()), max(folder.iterdir())):
        path.write_text("damaged")
    run = ktop.run("--input", folder, "--since", at(902), "--until", at(905), "--format=json")
    report, = run.profile.reports
    assert (report["time"], report["samples"]) == ("2020-03-01T03:15:05.000Z", 21)
    assert not run.stderr


def test_an_empty_range_says_what_there_is(ktop, folder):
    run = ktop.run("--input", folder, "--since", at(20), "--until", at(30), env=UTC, status=1)
    assert "covers 2020-03-01 03:00:00" in run.stderr and "to 2020-03-31 03:00:02" in run.stderr


def test_what_does_not_belong_is_skipped(ktop, folder):
    middle = sorted(folder.iterdir())[1]
    middle.write_bytes(middle.read_bytes()[:-20])
    (folder / "notes.txt").touch()
    (folder / ".unfinished").touch()
    (folder / "web1-20200301T040000Z-000007.pb.gz").symlink_to("gone")
    (folder / "web1-20200301T040000Z-000008.pb.gz").write_text("a;b 1\n")
    os.mkfifo(folder / "web1-20200301T040000Z-000009.pb.gz")
    run = ktop.run("--input", folder, "--format=json")
    assert run.profile.total("samples") == 52
    assert run.stderr.count("skipping") == 5 and "unfinished" not in run.stderr


@pytest.mark.parametrize("flags", ["-p 20", "-t 21", "-C 1", "--comms cron"])
def test_tasks_are_chosen(ktop, folder, flags):
    profile = ktop.profile("--input", folder, *flags.split())
    assert profile.samples() == profile.samples(symbol="late") == 70


def test_a_step_of_the_clock_loses_nothing(ktop, home):
    Recorded().seconds(0, 10, 1, "before").write(home / "rec", 1)
    Recorded().seconds(4.3, 10, 2, "after").write(home / "rec", 2)
    profile = ktop.profile("--input", home / "rec", "-d", 1)
    assert (profile.total("seconds"), profile.total("samples")) == (20, 30)


def test_hosts_merge_and_keep_their_processes(ktop, home):
    first = Recorded("a", 100).seconds(0, 10, 50, "f").write(home / "all")
    Recorded("b", 1000).seconds(0.5, 10, 250, "f").write(home / "all/b")
    inputs = ("--input", home / "all", "--input", first, "--input", home / "all/b/.")
    report, = ktop.profile(*inputs, "--sort", "pid").reports
    assert (report["host"], report["seconds"]) == ("2 hosts", 10.5)
    assert [(row["host"], row["pid"], row["self"]) for row in report["rows"]] == [
        ("a", 10, 66.67), ("b", 10, 33.33)]
    assert ktop.profile(*inputs, "--processes").values("host") == {"a", "b"}
    assert ktop.stacks(*inputs).total == 7500
    ktop.run(*inputs, "--format=pprof", "-o", home / "merged")
    again, = ktop.profile("--input", home / "merged", "--sort", "pid").reports
    assert again == report


@pytest.mark.parametrize("second, event", [("cycles", "cycles"), ("cpu-clock", "cpu")])
def test_different_rates_and_events_give_the_right_cpu_time(ktop, home, second, event):
    Recorded("a", 100, "cycles").seconds(0, 10, 50, "f").write(home / "all")
    Recorded("b", 250, second).seconds(0, 10, 250, "f").write(home / "all")
    profile = ktop.profile("--input", home / "all", "--processes")
    assert profile.reports[0]["event"] == event
    assert sum(row["cpu_percent"] for row in profile.rows()) == pytest.approx(150, abs=1)


def test_perf_data_takes_a_range_and_stands_alone(ktop, workloads, folder, home):
    recording = Synthetic(workloads.build("split", flags=("-no-pie",)), 0)
    for _ in range(3):
        recording.sample(recording.at["main"])
    path = recording.write(home / "perf.data")
    assert ktop.profile("--input", path, "--since", at(0), "--sort", "host").samples() == 3
    assert "covers" in ktop.run("--input", path, "--until", at(0), status=1).stderr
    assert "--format=pprof" in ktop.run("--input", folder, "--input", path, status=1).stderr


@needs_sampling
def test_a_live_runs_numbers_come_back(ktop, workloads, home):
    workload = workloads.start("split")
    flags = ("--format=json", "-E", 0, "-d", 1, "--sort", "comm,pid,host,dso,symbol")
    live = ktop.start("-e", "cpu-clock:u", "-g", "-p", workload.pid, "--record", home / "rec",
                      "--iterations", 2, *flags).wait().profile.reports
    back = parse_json(ktop.run("--input", home / "rec", *flags).stdout)
    for member in ("samples", "period", "lost", "throttled", "seconds"):
        assert sum(one[member] for one in back) == sum(one[member] for one in live)
    assert sum(one["stacks"]["complete"] for one in back) == \
        sum(one["stacks"]["complete"] for one in live)
    assert {row["host"] for one in live + back for row in one["rows"]} == {os.uname().nodename}


def test_the_screen_holds_a_long_range_in_steps(terminal, home):
    for serial, start in enumerate((0, 600, 1200, 3000)):
        recorded = Recorded()
        for second in range(start, start + 600):
            recorded.second(second).sample(10, "night" if start < 3000 else "dawn", "main")
            for tid in range(10):
                recorded.sample(1, "main", tid=tid)
        recorded.write(home / "rec", serial)
    terminal.start("--input", home / "rec", "--history", "1M", before="export TZ=UTC;")
    terminal.until(r"recorded, 2400.0 s(.|\n)*up to 2020-03-01 04:00:00(.|\n)*In steps of 2 s")
    terminal.until(r"^ *[▁-█]{20,} {10,}[▁-█]{5,} +recorded")
    assert "does not fit" not in terminal.text()
    terminal.press("[")
    terminal.until(r"frozen, 2.0 s(.|\n)*up to 2020-03-01 03:59:58")
    terminal.until(r"50.0% +50.0% +10.0% .*dawn")
    terminal.press(*"{" * 30)
    terminal.until(r"frozen, 2.0 s(.|\n)*up to 2020-03-01 03:30:00(.|\n)*night")
    terminal.press(")")
    terminal.until("frozen, 10.0 s")


def test_a_burst_of_stacks_does_not_cost_the_start(terminal, home):
    recorded = Recorded().seconds(0, 3, 100, "early").second(3)
    for root in range(33):
        recorded.sample(1, *["deep"] * 8000, f"root{root}")
    terminal.start("--input", recorded.write(home), "--history", "1M")
    terminal.until(r"recorded, 4.0 s(.|\n)*90.1% .*early")


def test_the_screen_zooms_into_a_host(terminal, home):
    Recorded("a").seconds(0, 2, 50, "alpha").write(home / "all")
    Recorded("b").seconds(0, 2, 20, "beta").write(home / "all")
    terminal.start("--input", home / "all", "--sort", "host,symbol")
    terminal.until(r"2 hosts(.|\n)*recorded(.|\n)*alpha(.|\n)*beta")
    terminal.press("t")
    terminal.until("beta", present=False)
    terminal.until("› a(.|\n)*alpha")
