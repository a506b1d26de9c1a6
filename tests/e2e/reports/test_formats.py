"""What the batch formats hold."""

import re
import socket
from datetime import datetime, timezone

import pytest
from pytest import approx

from harness import needs_sampling

pytestmark = needs_sampling

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
ONE_REPORT = ("-d", 60)

each_format = pytest.mark.parametrize("name", ["text", "json", "tsv", "folded"])


def parse_tsv(text):
    header, *lines = [line.split("\t") for line in text.splitlines()]
    assert {len(line) for line in lines} == {len(header)}
    return header, [dict(zip(header, line)) for line in lines]


def test_json_members(ktop, workloads):
    before = datetime.now(timezone.utc).replace(microsecond=0)
    report, = ktop.profile("-e", "cpu-clock", *ONE_REPORT, "--", workloads.build("chain"), 200,
                           env={"TZ": "JST-9"}).reports
    assert re.fullmatch(TIME, report["time"])
    assert before <= datetime.fromisoformat(report["time"]) <= datetime.now(timezone.utc)
    assert (report["version"], report["host"], report["event"], report["lost"]) == \
        (1, socket.gethostname(), "cpu-clock", 0)
    assert 0.19 < report["seconds"] < 60
    top = report["rows"][0]
    assert top.keys() == {"self", "samples", "period", "cpu_seconds", "comm", "dso", "symbol"}
    assert (top["comm"], top["dso"], top["symbol"]) == ("chain", "chain", "inner")


@pytest.mark.parametrize("stacks", [[], ["-g"]], ids=["flat", "-g"])
def test_rows_add_up_to_each_report(ktop, workloads, stacks):
    profile = ktop.profile(*stacks, "-d", 0.1, "--", workloads.build("zeroes"), 500)
    assert len(profile.reports) >= 5
    assert profile.samples()
    for report in profile.reports:
        periods = [row["period"] for row in report["rows"]]
        assert periods == sorted(periods, reverse=True)
        assert sum(periods) == report["period"]
        assert sum(row["samples"] for row in report["rows"]) == report["samples"]
        assert [row["self"] for row in report["rows"]] == \
            approx([100 * period / report["period"] for period in periods], abs=0.01)


def test_text(ktop, workloads):
    text = ktop.report("-e", "cpu-clock", *ONE_REPORT, "--", workloads.build("split"), 600)
    assert re.search(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d.*cpu-clock", text)
    rows = re.findall(r"^ *([\d.]+)%.* split +split +(\w+)$", text, re.MULTILINE)[:3]
    assert [symbol for _, symbol in rows] == ["sixty", "thirty", "ten"]
    assert [float(share) for share, _ in rows] == approx([60, 30, 10], abs=6)


def test_text_with_samples_and_period(ktop, workloads):
    text = ktop.report("-n", "--show-total-period", "-e", "page-faults", "-c", 2, *ONE_REPORT, "--",
                       workloads.build("faults"), 400)
    figures = re.search(r"% +(\d+) +(\d+) .*touch_page", text).groups()
    assert list(map(int, figures)) == approx([200, 400], rel=0.05)


def test_text_shows_callers(ktop, workloads):
    text = ktop.report("-g", "--no-children", *ONE_REPORT, "--", workloads.build("chain"), 200)
    assert {"main", "outer", "middle", "inner"} <= set(re.findall(r"\w+", text))


def test_tsv(ktop, workloads):
    header, rows = parse_tsv(ktop.report("--format=tsv", "-e", "cpu-clock", "-d", 0.1, "--",
                                         workloads.build("chain"), 400))
    assert header[:2] == ["time", "event"]
    assert all(re.fullmatch(TIME, row["time"]) and row["event"] == "cpu-clock" for row in rows)
    inner = [row for row in rows if (row["comm"], row["dso"], row["symbol"]) ==
             ("chain", "chain", "inner")]
    assert len({row["time"] for row in inner}) == len(inner) >= 3
    assert max(float(row["self"]) for row in inner) > 90


def test_folded_is_one_report_for_the_whole_run(ktop, workloads):
    stacks = ktop.stacks("-g", "-d", 0.1, "--", workloads.build("split"), 600)
    assert len({stack[:3] for stack in stacks}) == len(stacks)
    assert 100 * stacks.ending_in("main", "sixty").total / stacks.total == approx(60, abs=6)
    assert stacks.total == approx(600, rel=0.3)


@each_format
def test_long_names_are_not_cut(ktop, workloads, name):
    function = "_".join(f"word{number}" for number in range(200))
    program = workloads.build("long_name", [f"-DFUNCTION={function}"])
    assert function in ktop.report(f"--format={name}", "--", program, env={"COLUMNS": 40})


@each_format
def test_no_escape_codes_even_from_a_name(ktop, workloads, name):
    text = ktop.report(f"--format={name}", "-g", "--", workloads.build("rename"), "\033[31m\r\a",
                       env={"TERM": "xterm-256color"})
    assert "after_rename" in text
    assert not re.search(r"[\0-\x08\x0b-\x1f]", text)


def test_separators_in_a_name_do_not_break_a_format(ktop, workloads):
    comm = 'a\tb\nc;d "e\\'
    command = ("--", workloads.build("rename"), comm)
    assert ktop.profile(*command).values("comm", symbol="after_rename") == {comm}
    _, rows = parse_tsv(ktop.report("--format=tsv", *command))
    assert "after_rename" in {row["symbol"] for row in rows}
    assert {stack.frames for stack in ktop.stacks(*command).through("after_rename")} == \
        {("after_rename",)}


def test_json_is_utf8_even_if_a_name_is_not(ktop, workloads, home):
    # The kernel cuts a name at 15 bytes, here in the middle of a letter.
    ktop.run("--format=json", "-o", "report", "--", workloads.build("rename"), "é" * 8)
    assert "after_rename" in (home / "report").read_text(encoding="utf-8", errors="strict")
