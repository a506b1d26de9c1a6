"""The screen, as seen through a tmux server of the test's own."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import needs_program, needs_sampling

pytestmark = needs_sampling


def test_the_table_is_live(terminal, watch):
    watch()
    terminal.resize(160, 24)  # room for the pressure of a loaded machine
    terminal.until(r"cpu-clock \d+ Hz .* busy \d+% of \d+ CPUs? +lost 0.* ktop [\d.]+%")
    terminal.resize(80, 24)
    terminal.until(r"Self▾ +CPU +Trend +Command +Object +Symbol")
    terminal.until(r"^ *(5[5-9]|6[0-4])\.\d% +[\d.]+% +[▁-█]+ +split +split +sixty$")
    terminal.press("q")
    terminal.until_exit(0)


def test_the_cursor_keeps_its_row_through_a_new_order(terminal, watch):
    watch()
    terminal.press("Down", "Left")
    terminal.until("Symbol▴")
    terminal.until(r"sixty\n(.*\n)*.* ten\n(.*\n)*.*thirty$")
    assert "thirty" in terminal.selected()


def test_what_is_missing(terminal, workloads):
    workload = workloads.start(workloads.build("chain", ("-s",)))
    terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workload.pid)
    terminal.until(r"^\d+% of samples have no name: chain is stripped\. Press i\.$")
    terminal.press("i")
    terminal.until(r"What is missing(.*\n)*.*--debuginfod")
    terminal.press("Escape")
    terminal.until(r"chain\+0x")


def test_filter(terminal, watch):
    watch()
    terminal.press("/", "THIRTY")
    terminal.until("sixty", present=False)
    assert "thirty" in terminal.selected()
    terminal.press("処")
    terminal.until('Nothing matches "THIRTY処"')
    terminal.press("BSpace")
    terminal.until("thirty")
    terminal.press("Escape")
    terminal.until("sixty")


def test_callers_and_callees(terminal, workloads):
    terminal.start("-g", "-d", 0.2, "-p", workloads.start("chain").pid)
    terminal.until(r"Symbol\n.* inner$")
    terminal.press("Enter")
    terminal.until(r"Callers\n.*middle ← outer ← main")
    terminal.press("Enter")
    terminal.until(r"Callers\n.*outer ← main.*\n\n Callees\n.*100\.0% +chain +inner")
    terminal.press("Escape")
    terminal.until("Self▾ +Total")


def test_a_frozen_table_stands_while_the_session_goes_on(terminal, watch):
    workload = watch()
    terminal.press("f")
    terminal.until("frozen")
    rows = terminal.text().splitlines()[4:8]
    workload.process.kill()
    terminal.until("The target has ended")
    assert terminal.text().splitlines()[4:8] == rows


def test_hiding_user_code(terminal, watch):
    watch()
    terminal.press("U")
    terminal.until("user hidden")
    terminal.until("sixty", present=False)
    terminal.press("U")
    terminal.until("sixty")


def test_help(terminal, watch):
    watch()
    terminal.press("?", "End")
    terminal.until("Change +Now less Before")
    terminal.press("Escape")
    terminal.until("sixty")


def test_duration_ends_the_screen(terminal, workloads):
    terminal.start("--duration", 0.3, "-p", workloads.start("chain").pid)
    terminal.until_exit(0)


def test_the_screen_outlives_a_command(terminal, workloads):
    terminal.start("sh", "-c", f"{workloads.build('chain')} 200; exit 7")
    terminal.until("The command has ended")
    terminal.until("inner")
    assert "ready" not in terminal.text()
    log = re.search(r"output is in\s(\S+)", terminal.text())[1]
    assert Path(log).read_text() == "ready\n"
    terminal.press("q")
    terminal.until_exit(7)


def test_past_its_capacity_it_counts_losses_and_answers_keys(terminal, workloads):
    terminal.start("-p", workloads.start("split").pid, "-F", 20000, "--call-graph=dwarf,65528",
                   "-m", "128K")
    terminal.until(r"lost [1-9]")
    terminal.press("?")
    terminal.until("Rewind the window")
    terminal.press("q")
    terminal.until_exit(0)


def test_a_recording(terminal, workloads, ktop, home):
    needs_program("perf")
    subprocess.run(["perf", "record", "-q", "-g", "-e", "cpu-clock:u", workloads.build("split"),
                    "400"], env=ktop.env, cwd=home, check=True, stdout=subprocess.DEVNULL)
    terminal.start("--input", "perf.data", "--duration", 0.3)
    terminal.until(r"recorded, 0\.3 s(.|\n)*Total(.|\n)*sixty")
    terminal.press("Enter")
    terminal.until(r"Callers\n.*main")
    assert "busy" not in terminal.text()


def test_a_burst_is_found_after_its_process_has_gone(terminal, workloads):
    programs = workloads.build("split"), workloads.build("chain")
    script = 'sleep 1.2; "$0" 300; sleep 2; "$1" 30; sleep 2.2'
    terminal.start("--window", 2, "--", "sh", "-c", script, *programs)
    terminal.until("The command has ended")
    assert "sixty" not in terminal.text()
    assert re.search("▁.*[▂-█].*▁ +ended", terminal.text().splitlines()[1])
    terminal.press("!")
    terminal.until(r"frozen.*\n.*up to [\d:]+(.|\n)*sixty")
    assert "inner" not in terminal.text()
    terminal.press("l", ")", ")", ")")
    terminal.until(r"ended, \d(.|\n)*sixty(.|\n)*inner")
    terminal.press("{")
    terminal.until(r"frozen, 0\.2 s")
    terminal.press("}", "}", "}", "z")
    terminal.until(r"ended, ([01]\.\d|2\.0) s")
    terminal.press("/", "inner", "Enter", "!")
    terminal.until(r"frozen(.|\n)*Symbol\n.*inner")


def test_zooming_in_and_out(terminal, workloads):
    split, chain = workloads.start("split"), workloads.start("chain")
    terminal.start("-p", f"{split.pid},{chain.pid}")
    terminal.until("sixty")
    terminal.until("inner")
    terminal.press("/", "sixty", "Enter", "t", "d", "Escape")
    terminal.until(r"› split › split(.|\n)*thirty")
    assert "inner" not in terminal.text() and "[kernel]" not in terminal.text()
    terminal.press("Escape")
    terminal.until("› split › split", present=False)
    assert "inner" not in terminal.text()
    terminal.press("Escape")
    terminal.until("inner")


def test_a_baseline_shows_what_rose_and_what_vanished(terminal, workloads):
    programs = workloads.build("split"), workloads.build("chain")
    script = '"$0" 500; sleep 3.2; "$1" 100'
    terminal.start("--window", 2, "--", "sh", "-c", script, *programs)
    terminal.until("The command has ended")
    terminal.press("!", "b")
    terminal.until(r"ended(?s:.*)against [\d:]+(?s:.*)Change▾.*\n *-(\S+%) +\1 +0\.0% .*sixty")
    terminal.until(r"^ *\+\d+\.\d% .*inner")
    terminal.press("b")
    terminal.until("sixty", present=False)


@pytest.fixture
def ended_chain(terminal, workloads):
    terminal.start("-g", "-e", "cpu-clock:u", "--", workloads.build("chain"), 300)
    terminal.until("The command has ended")
    terminal.until("inner")


def test_the_call_tree(terminal, ended_chain):
    terminal.press("2")
    terminal.until(r"100\.0% +- chain$")
    terminal.until(r"- main  chain\n.* - outer  chain\n.* - middle  chain\n.*% .*% .* inner  chain")
    assert "inner" in terminal.selected()
    terminal.press("Left", "Left")
    terminal.until(r"\+ middle")
    assert "inner" not in terminal.text()
    terminal.press("v", "e")
    terminal.until(r"Bottom up.*\n.*- inner  chain\n.*- middle  chain\n.*- outer")


def test_the_flame_graph(terminal, ended_chain):
    terminal.press("3")
    terminal.until(r"^▏all\n▏chain(.|\n)*▏main.*\n.*▏outer.*\n.*▏middle.*\n.*▏inner")
    terminal.press("/", "MIDD", "Enter")
    terminal.until(r"/MIDD matches (9\d|100)\.\d%")
    terminal.press("Escape")
    terminal.until("matches", present=False)
    terminal.press("PageDown", "Up", "Up", "Enter")
    terminal.until("▏all", present=False)
    terminal.until("▏inner")
    for width, height in (1, 1), (3, 2), (200, 60):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.press("2", "3", "End", "Home")
    terminal.press("Escape")
    terminal.until("▏all")


def test_processes_threads_and_those_that_have_gone(terminal, workloads):
    script = 'for i in 1 2 3 4 5; do "$0" 50; done; exec "$1"'
    terminal.start("--window", 30, "-d", 0.2, "--", "sh", "-c", script, workloads.build("chain"),
                   workloads.build("threads"))
    terminal.until("second_thread")
    terminal.press("4")
    terminal.until(r"5 ended +5 +chain +\d+% +inner")
    terminal.until(r"\d+ +[23] +threads +\d+% +(first|second)_thread")
    terminal.press("v", "/", "first_", "Enter", "Enter")
    terminal.until(r"› threads \(tid \d+\)(.|\n)*Symbol\n.*first_thread")
    assert "second_thread" not in terminal.text()


def test_zooming_into_a_cgroup(terminal, workloads, cgroup):
    inside, outside = workloads.start("split"), workloads.start("chain")
    (cgroup / "cgroup.procs").write_text(str(inside.pid))
    terminal.start("-d", 0.2, "-p", f"{inside.pid},{outside.pid}")
    terminal.until("inner")
    terminal.press("4", "v", "v", "/", cgroup.name, "Enter")
    terminal.until(rf"1 +/{cgroup.name} +\d+% +sixty")
    terminal.press("Enter")
    terminal.until(r"Symbol\n.*sixty")
    assert "inner" not in terminal.text()


def test_regrouping_and_nesting(terminal, watch):
    workload = watch()
    terminal.press("g", "Down", "Enter", "Escape")
    terminal.until(rf"split +{workload.pid} +split +sixty")
    terminal.press("H", "E")
    terminal.until(rf"- split\n.* - {workload.pid}\n.* - split\n.* sixty\n")


def test_late_names_reach_a_frozen_window(terminal, watch):
    watch()
    terminal.press("f", "g", "End", "Up", "Enter", "Escape")
    terminal.until(r"frozen(.|\n)*\.[ch]:\d+")


def test_the_mouse(terminal, watch):
    watch("-g")
    terminal.click(*terminal.find("thirty"), times=2)
    terminal.until(r"split +thirty\n(.|\n)*Callers")
    terminal.click(*terminal.find("Esc back"))
    terminal.click(*terminal.find("Flame graph"))
    terminal.until("▏all")
    terminal.click(0, 1)
    terminal.until(r"frozen, 0\.[2468] s")  # a column spans more as the run grows long


@pytest.mark.parametrize("keys, suffix, pattern", [
    ([], "html", "<html(.|\n)*inner"),
    (["Down"], "txt", r"filter: .*/inn(.|\n)*inner\n.*middle <- outer"),
    (["Down", "Down"], "folded", r"main;outer;middle;inner \d+"),
])
def test_saving(terminal, ended_chain, home, keys, suffix, pattern):
    terminal.press("/", "inn", "Enter", "P", *keys, "Enter")
    terminal.until(rf"Saved \S+\.{suffix}")
    saved, = home.glob(f"ktop-*.{suffix}")
    assert re.search(pattern, saved.read_text())
