"""--max-overhead: a costly probe is in only part of the time, and its counts are estimates."""

import json
import subprocess

import pytest

from harness import needs_whole_system
from test_probes import needs_uprobes

pytestmark = [needs_uprobes, needs_whole_system]

LIMITED = "taken out part of the time"


@pytest.fixture
def program(workloads):
    return workloads.build("hot_calls")


@pytest.fixture
def hot(workloads, program):
    return workloads.start(program)


def of_event(run, event):
    return [report for report in run.profile.reports if report["event"] == event]


def test_a_hot_probe_is_scaled_while_a_cold_one_stays_exact(ktop, program, hot):
    run = ktop.watch("-p", hot.pid, "-x", program, "--probe", "tiny phase", "--probe", "seldom",
                     "--sort", "phase", "--max-overhead", 5)
    hot.go()
    run.until(lambda: LIMITED in run.stderr, "the limit")
    hot.go()
    paced, rare = int(hot.read_line()), int(hot.read_line())
    run.wait()
    tiny, seldom = of_event(run, "probe:tiny"), of_event(run, "probe:seldom")
    assert "probe:tiny" in run.stderr and "probe:seldom" not in run.stderr
    estimate = sum(row["period"] for report in tiny for row in report["rows"]
                   if row["phase"] == "1")
    assert 0.6 * paced < estimate < 1.6 * paced
    assert any(report.get("estimated") for report in tiny)
    assert not any("estimated" in report for report in seldom)
    assert sum(report["samples"] for report in seldom) == rare


@pytest.mark.parametrize("scope", ["-p", "-a"])
def test_hits_that_a_filter_drops_are_paid_for_too(ktop, program, hot, scope):
    run = ktop.watch(*(["-p", hot.pid] if scope == "-p" else [scope]), "-x", program,
                     "--probe", "tiny phase", "--filter", "phase == 7")
    hot.go()

    def limited():
        return [report for report in run.profile.reports if report.get("estimated")][1:]

    run.until(lambda: len(limited()) >= 5, "estimates").stop()
    assert sum(report["unwatched_seconds"] for report in limited()) > \
        sum(report["seconds"] for report in limited()) / 4


def test_a_command_that_would_take_minutes_under_the_probe_ends(ktop, home):
    (home / "loop.c").write_text("__attribute__((noipa)) int tiny(int n) { return n + 1; }"
                                 "int main(void) { for (int n = 0; n < 300000000;) n = tiny(n); }")
    subprocess.run(["gcc", "-O2", "-g", "loop.c", "-o", "loop"], cwd=home, check=True)
    run = ktop.run("-x", "./loop", "--probe", "tiny", "-d", 60, "-o", "run.pb.gz", "--", "./loop")
    assert LIMITED in run.stderr
    shown = {name: ktop.run("--input", "run.pb.gz", f"--format={name}").stdout
             for name in ("text", "json", "tsv", "folded", "html")}
    assert [name for name, text in shown.items() if "estimated" not in text] == []
    assert "exact" not in shown["text"]


def test_without_a_limit_a_hot_probe_stays_in(ktop, program, hot):
    run = ktop.watch("-p", hot.pid, "-x", program, "--probe", "tiny", "--max-overhead", 0)
    hot.go()
    run.until(lambda: sum(bool(report["samples"]) for report in run.profile.reports) >= 12,
              "more than a second of hits").stop()
    assert "estimated" not in run.stdout and LIMITED not in run.stderr


def test_a_trace_marks_the_time_that_it_did_not_watch(ktop, program, hot):
    run = ktop.start("--trace", "--format=json", "--fields", "time,trace", "-p", hot.pid,
                     "-x", program, "--probe", "tiny phase", "--filter", "phase == 7",
                     "--probe", "seldom")
    hot.go()
    run.until(lambda: run.stdout.count("unwatched_ns") >= 2, "two gaps").stop()
    gaps = [line for line in map(json.loads, run.stdout.splitlines()) if "unwatched_ns" in line]
    assert {gap["of"] for gap in gaps} == {"probe:tiny"}
    total = sum(gap["unwatched_ns"] for gap in gaps) / 1e9
    assert f"probes were out for {total:.3f} s" in run.stderr
