"""--baseline, on made-up recordings whose CPU use is known exactly, and beside a live run."""

import json
import re
import struct

import pytest

from harness import needs_sampling, parse_json
from harness.fake_perf_data import CALLCHAIN, PID, Synthetic

SECOND = 10**9
USER_CONTEXT = 2**64 - 512
ATTR, FREQ_BIT = 104, 40 * 8 + 10  # where the file has its perf_event_attr, and that its flag
ON_EXEC_BIT, COMM, EXIT, COMM_EXEC = 40 * 8 + 12, 3, 4, 1 << 13
EVENTS = {"cpu-clock": (1, 0), "page-faults": (1, 2), "cycles": (0, 0)}


class Timed(Synthetic):
    now = SECOND

    def _time(self):
        return self.now


@pytest.fixture
def record(workloads, home):
    """A recording of the split program, in which each function takes so many percent of a core."""
    program = workloads.build("split", ["-no-pie"])

    def record(name, seconds, hertz, event="cpu-clock", fields=CALLCHAIN, command=None,
               **percents):
        """`command` is "started" or "ended" if perf has run the program."""
        made = Timed(program, fields)
        if command:
            made._add(COMM, COMM_EXEC, struct.pack("II8s", PID, PID, b"split"))
            made._records.insert(0, made._records.pop())
        names = [name for name, percent in percents.items()
                 for _ in range(percent * hertz // 100)] * seconds
        for i, function in enumerate(names):
            made.now = SECOND + i * (seconds * SECOND - 1) // (len(names) - 1)
            made.sample(made.at[function], SECOND // hertz if event == "cpu-clock" else 3,
                        chain=(USER_CONTEXT, made.at[function]))
        if command == "ended":
            made._add(EXIT, 0, struct.pack("IIIIQ", PID, 1, PID, 1, made.now))
        path = made.write(home / name)
        with open(path, "r+b") as file:
            data = bytearray(file.read())
            kind, config = EVENTS[event]
            struct.pack_into("IIQQ", data, ATTR, kind, 128, config, hertz)
            data[ATTR + FREQ_BIT // 8] |= 1 << FREQ_BIT % 8
            data[ATTR + ON_EXEC_BIT // 8] |= bool(command) << ON_EXEC_BIT % 8
            file.seek(0)
            file.write(data)
        return path

    return record


@pytest.fixture
def pair(record):
    """The two differ in length, rate and event. sixty rises, ten vanishes, thirty falls."""
    return ("--input", record("new", 2, 400, sixty=60, thirty=20),
            "--baseline", record("old", 5, 100, "cycles", sixty=10, thirty=25, ten=30))


def changes(report):
    return [(row["symbol"], row["change"], row["before"], row["now"])
            for row in report["rows"] if row["change"]]


def test_reports_lead_with_the_largest_change(ktop, pair):
    wanted = [("sixty", 50, 10, 60), ("ten", -30, 30, 0), ("thirty", -5, 25, 20)]
    report, = parse_json(ktop.report(*pair, "--format=json"))
    assert changes(report) == wanted
    assert {"measure": "cpu", "seconds": 5, "event": "cycles"}.items() <= report["baseline"].items()

    heading, *lines = (line.split("\t") for line in ktop.report(*pair, "--format=tsv").splitlines())
    assert heading[-6:] == ["symbol", "change", "before", "now", "measure", "within_noise"]
    assert [(name, *map(float, figures)) for name, *figures in
            (line[-6:-2] for line in lines[:3])] == wanted
    assert [line[-1] for line in lines[:3]] == ["0", "0", "1"]

    text = ktop.report(*pair, "-E", 2)
    assert re.search(r"^against \S+/old  cycles  5.000 s .* CPU 65.00% before, 80.00% now$",
                     text, re.M)
    assert re.findall(r"^ *([-+]\S+) +(\S+) +(\S+) .* (\w+)$", text, re.M) == [
        ("+50.00%", "10.00%", "60.00%", "sixty"), ("-30.00%", "30.00%", "0.00%", "ten")]


def test_commands_that_perf_ran_to_their_end_compare_by_total(ktop, record):
    def compared(command, *args):
        report, = parse_json(ktop.report(
            "--input", record("new", 4, 100, command=command, sixty=50, thirty=20), "--baseline",
            record("old", 2, 100, command="ended", sixty=40, thirty=40), "--format=json", *args))
        return report["baseline"]["measure"], changes(report)

    assert compared("ended") == ("total", [("sixty", 1.2, 0.8, 2)])
    assert compared("ended", "--percent-limit", 45) == ("total", [])
    by_cpu = "cpu", [("thirty", -20, 40, 20), ("sixty", 10, 40, 50)]
    assert compared("started") == compared(None) == compared("ended", "--compare=cpu") == by_cpu
    assert compared(None, "--compare=total") == compared("ended")


def test_without_the_flag_nothing_is_added(ktop, pair):
    for name in "text", "json", "tsv":
        report = ktop.report(*pair[:2], "--format", name)
        assert not re.search("(?i)change|baseline|against", report)


def test_grouping_filters_and_limits_are_for_both_sides(ktop, pair):
    def rows(*args):
        return parse_json(ktop.report(*pair, "--format=json", *args))[0]["rows"]

    assert [row["change"] for row in rows("--sort", "comm")] == [15]
    assert [row["change"] for row in rows("--symbols", "thirty")] == [-5]
    assert [row["symbol"] for row in rows("--percent-limit", 6)] == ["sixty", "ten"]
    nested = ktop.report(*pair, "--hierarchy", "--sort", "comm,symbol", "-E", 2)
    assert re.findall(r"^ *([-+]\S+) +(\S+) .* (\w+)$", nested, re.M) == [
        ("+15.00%", "65.00%", "split"), ("+50.00%", "10.00%", "sixty"),
        ("-30.00%", "30.00%", "ten")]


def test_a_baseline_larger_than_the_history_counts_whole(ktop, record):
    args = ("--input", record("new", 1, 100, sixty=50),
            "--baseline", record("old", 6000, 100, ten=1, thirty=1))
    report, = parse_json(ktop.report(*args, "--format=json", "--history", "1M"))
    assert report["baseline"]["samples"] == 12000
    assert sorted(changes(report)) == [("sixty", 50, 0, 50), ("ten", -1, 1, 0),
                                       ("thirty", -1, 1, 0)]


def test_other_events_compare_by_rate_and_only_with_their_like(ktop, record):
    faults = record("faults", 2, 100, "page-faults", ten=40)
    fewer = record("fewer", 4, 100, "page-faults", ten=10)
    report, = parse_json(ktop.report("--input", faults, "--baseline", fewer, "--format=json"))
    assert (report["baseline"]["measure"], changes(report)) == ("rate", [("ten", 90, 30, 120)])
    run = ktop.run("--input", record("clock", 1, 100, ten=10), "--baseline", faults, status=1)
    assert "cannot compare cpu-clock with" in run.stderr and "has page-faults" in run.stderr
    assert not run.stdout


def test_a_profile_serves_as_its_recording_does(ktop, pair):
    ktop.run("--input", pair[3], "--format=pprof", "-o", "old.pb.gz")
    report, = parse_json(ktop.report(*pair[:3], "old.pb.gz", "--format=json"))
    assert changes(report) == [("sixty", 50, 10, 60), ("ten", -30, 30, 0), ("thirty", -5, 25, 20)]


def test_folded_stacks_compare_by_share(ktop, terminal, pair):
    (ktop.home / "old.folded").write_text("split;[broken];sixty 500\nsplit;[broken];ten 500\n")
    args = *pair[:3], "old.folded"
    report, = parse_json(ktop.report(*args, "--format=json"))
    assert report["baseline"]["measure"] == "share"
    assert changes(report) == [("ten", -50, 50, 0), ("sixty", 25, 50, 75), ("thirty", 25, 0, 25)]
    text = ktop.report("--input", "old.folded", "--baseline", pair[1])
    assert "by share" in text and re.search(r"-25.00pt +75.00% +50.00% .*sixty", text)

    for flag in "--dsos=split", "--sort=dso":
        assert "name no objects" in ktop.run(*args, flag, status=1).stderr

    terminal.start(*args)
    terminal.until(r"against old.folded by share(.*\n)+ *-50.0pt .*ten$")
    terminal.press("2")
    terminal.until(r"\+0.0pt .*split")
    terminal.press("3")
    terminal.until(r"change \+0.0pt +all")
    assert terminal.pen("sixty") != terminal.pen("split")
    terminal.press("1", "End", "d")
    terminal.until("against old", present=False)
    terminal.press("q")
    terminal.until_exit(0)


def test_the_page_has_each_frames_earlier_figure(ktop, pair):
    page = ktop.report(*pair, "--format=html")
    profile = json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1])
    baseline = profile["baseline"]
    before = {profile["frames"][frame][0]: amount * baseline["before"]
              for frame, amount in zip(profile["nodes"][1::3], baseline["self"], strict=True)
              if amount}
    assert before == pytest.approx({"sixty": 10, "thirty": 25, "ten": 30})


def test_the_page_needs_stacks_on_both_sides(ktop, record):
    paths = record("deep", 1, 100, ten=10), record("flat", 1, 100, fields=0, ten=10)
    for shown, baseline in paths, paths[::-1]:
        run = ktop.run("--input", shown, "--baseline", baseline, "--format=html", status=1)
        assert "only one side has stacks" in run.stderr and not run.stdout


@pytest.mark.parametrize("args, status, words", [
    (["--baseline", "nowhere"], 1, "--baseline: cannot read nowhere"),
    (["--baseline", "x", "--format=folded"], 2, "prints text, json, tsv or html, not folded"),
    (["--baseline", "x", "--trace"], 2, "no sums to compare"),
    (["--baseline", "x", "--processes"], 2, "--processes cannot compare"),
    (["--baseline", "-", "--input", "-"], 2, "both be standard input"),
    (["--compare=total", "--batch"], 2, "--compare needs --baseline"),
    (["--since", "-15m"], 2, "--since needs --input"),
    (["--input", "x", "--since", "-1h", "--until", "2h ago"], 2, "the range is empty"),
    (["--input", "x", "--until", "teatime"], 2, "bad value 'teatime' for --until"),
])
def test_refusals(ktop, args, status, words):
    assert words in ktop.run(*args, status=status).stderr


def test_the_screen_opens_compared(terminal, pair):
    terminal.start(*pair)
    terminal.until(r"against old(.*\n)+ *\+50.0% .*sixty\n *-30.0% .*ten\n *~-5.0% .*thirty$")
    terminal.press("3")
    terminal.until(r"change \+15.0% +all")
    assert terminal.pen("sixty") != terminal.pen("thirty")
    terminal.press("2", "b")
    terminal.until("against old", present=False)
    terminal.press("b")
    terminal.until(r"against old(.*\n)+.*\+15.0% .*split")
    terminal.press("1", "g", "Down", "Enter", "Escape")
    terminal.until(rf"-30.0% .* {PID} .*ten$")
    terminal.press("k")
    terminal.until(r"sixty|ten$", present=False)
    terminal.press("k")
    terminal.until(r"-30.0% .*ten$")
    terminal.press("q")
    terminal.until_exit(0)


@needs_sampling
def test_a_live_run_is_compared_report_by_report(ktop, workloads, record):
    workload = workloads.start("split")
    run = ktop.watch("-p", workload.pid, "--baseline", record("old", 1, 100, main=40))
    run.until(lambda: run.stdout.count("\n") > 1, "two reports").stop()
    for report in parse_json(run.stdout):
        assert [row["before"] for row in report["rows"] if row["before"]] == [40]
