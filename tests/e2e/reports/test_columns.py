"""--fields in reports, and reports on several events."""

import json
import re
import subprocess

import pytest

from harness import needs_whole_system

pytestmark = needs_whole_system

SEEK = "syscalls:sys_enter_lseek"
PIN = "syscalls:sys_enter_sched_getaffinity"
FAULTS = ("-e", "page-faults", "-c", 1, "--symbols=ping")
TURNS = 60


@pytest.fixture
def report(ktop, workloads):
    def run(*args):
        return ktop.report("-d", 1000, *args, "--", workloads.build("two_processes"),
                           TURNS).splitlines()

    return run


@pytest.mark.parametrize("args, titles", [
    (["--fields=sym,sample,overhead"], "Symbol Samples Self"),
    (["--fields=period,rate"], "Period Rate/s Command Object Symbol"),
    (["--fields=sym,sample", "--sort=comm,sym"], "Symbol Samples Command"),
    (["--fields=+pid,sample"], "Self Samples Command Object Symbol PID"),
    (["--fields=overhead_children,sym", "-g"], "Total Symbol"),
    (["--fields=sym,sample,comm", "--hierarchy"], "Samples Symbol / Command"),
    (["--fields=overhead_sys,sym", "-n"], "Symbol Samples"),
])
def test_fields_choose_and_order_the_columns_of_text(report, args, titles):
    assert report(*FAULTS, *args)[1].split() == titles.split()


def test_fields_order_the_cells_of_tsv(report):
    lines = report(*FAULTS, "--format=tsv", "--fields=sym,sample,comm,period")
    assert [line.split("\t")[1:] for line in lines] == [
        ["event", "symbol", "samples", "comm", "period"],
        ["page-faults", "ping", "30", "two_processes", "30"]]


def test_a_field_of_the_event_is_a_column(report):
    lines = report("-e", SEEK, "--format=tsv", "--fields=whence,sample")
    assert lines[0] == "time\tevent\twhence\tsamples"
    assert [line.split("\t")[3] for line in lines[1:]] == [str(TURNS)]


@pytest.mark.parametrize("fields, titles", [("sym,period,pid", "Period +Trend +Symbol +PID"),
                                            ("sym", "Self +Trend +Symbol")])
def test_the_screen_has_figures_before_names(terminal, workloads, fields, titles):
    terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workloads.start("split").pid,
                   f"--fields={fields}")
    terminal.until("sixty")
    terminal.until(r"^\W*" + titles.replace(" +", r"\W+") + r"\W*$")


@pytest.mark.parametrize("args, message", [
    (["--fields=overhed"], "did you mean overhead?"),
    (["--fields=overhead_children"], "needs stacks; add -g"),
    (["-e", f"{SEEK},{PIN}", "--format=html"], "shows one event, and there are 2"),
    (["-e", f"{SEEK},{PIN}", "--sym-annotate=main"], "shows one event, and there are 2"),
])
def test_a_refusal_comes_before_the_command_starts(ktop, home, args, message):
    assert message in ktop.run(*args, "--", "touch", "ran", status=2).stderr
    assert not (home / "ran").exists()


def test_json_has_a_report_with_rates_for_each_event(report):
    reports = [json.loads(line) for line in report("-e", f"{SEEK},{PIN}", "--format=json")]
    assert [(one["event"], one["samples"]) for one in reports] == [(SEEK, TURNS), (PIN, 2)]
    for one in reports:
        assert sum(row["rate"] for row in one["rows"]) == pytest.approx(
            one["samples"] / one["seconds"], rel=0.01)


def test_text_has_a_report_for_each_event(report):
    text = "\n".join(report("-e", f"{SEEK},{PIN}"))
    assert re.findall(r"  (\S+) exact .* samples (\d+) .*\n(?:by process.*\n)? +Self +Rate/s",
                      text) == [(SEEK, str(TURNS)), (PIN, "2")]


def test_tsv_has_all_events_under_one_header(report):
    heading, *rows = [line.split("\t") for line in
                      report("-e", f"{SEEK},{PIN}", "--format=tsv", "--sort=comm")]
    assert heading == ["time", "event", "self", "samples", "period", "rate", "comm"]
    assert sorted((row[1], row[3], row[6]) for row in rows) == [
        (SEEK, "30", "partner"), (SEEK, "30", "two_processes"), (PIN, "1", "partner"),
        (PIN, "1", "two_processes")]


def test_folded_starts_each_stack_with_its_event(report):
    lines = report("-e", f"{SEEK},{PIN}", "--format=folded", "--comms=partner")
    assert [re.sub(r";[^;]* ", " ", line) for line in lines] == [f"{SEEK};partner 30",
                                                                 f"{PIN};partner 1"]


def test_a_wildcard_reports_only_the_events_that_happened(report):
    lines = report("-e", "syscalls:sys_enter_*seek,syscalls:sys_enter_swap*", "--format=json")
    assert [json.loads(line)["event"] for line in lines] == [SEEK]


def test_html_counts_a_tracepoint_in_events(report):
    assert f'"samples":{TURNS},"cpu":null,"unit":"events","fixedPeriod":true' in "".join(
        report("-e", SEEK, "--format=html"))


def test_advice_is_told_once_for_all_events(ktop, workloads, home):
    subprocess.run(["strip", "-o", home / "bare", workloads.build("faults")], check=True)
    run = ktop.run("-e", "page-faults,minor-faults", "-c", 1, "--", home / "bare", 1500)
    assert len([line for line in run.stderr.splitlines() if "bare" in line]) == 1
