"""Call graphs and hierarchies in text reports, of page faults whose counts are exact."""

import re

import pytest

from harness import FRAME_POINTERS, needs_sampling

pytestmark = needs_sampling

EACH_FAULT = ("-e", "page-faults", "-c", 1, "-d", 60)


@pytest.fixture
def program(workloads):
    return workloads.build("call_paths", [*FRAME_POINTERS, "-O0"])


@pytest.fixture
def graph(ktop, program):
    """The lines under one function's row, without the C library's frames around main."""
    def run(words, *args, of="touch"):
        text = ktop.report(*EACH_FAULT, f"--call-graph=fp,{words}", "--symbols", of, *args, "--",
                           program)
        run.samples = int(re.search(r"samples (\d+)", text)[1])
        text = re.sub(r" <- (_|libc)\S*|(?<= )(_|libc)\S* -> |;(_|libc)\S*", "", text)
        return [line.strip() for line in text.splitlines()[3:-1]]
    return run


def test_graph_shares_are_of_the_whole(graph):
    lines = graph("graph")
    assert lines == [f"{100 * count / graph.samples:.2f}%  {rest}" for count, rest in (
        (700, "+- shared"), (400, "   +- left <- main"), (300, "   +- right <- main"),
        (200, "+- right <- main"))]


def test_fractal_shares_and_threshold_are_of_the_parent(graph):
    assert graph("fractal") == ["77.78%  +- shared", "57.14%     +- left <- main",
                                "42.86%     +- right <- main", "22.22%  +- right <- main"]
    assert graph("fractal,50") == ["77.78%  <- shared", "57.14%  <- left <- main"]


def test_folded_has_a_stack_on_each_line(graph):
    assert graph("folded,count") == ["400 touch;shared;left;main", "300 touch;shared;right;main",
                                     "200 touch;right;main"]
    assert graph("folded,25,count") == ["400 touch;shared;left;main", "300 touch;shared;right;main"]


def test_flat_has_a_name_on_each_line(graph):
    lines = graph("flat,0.5,1,count")
    assert lines[:4] == ["400  touch", "shared", "left", "main"] and "right" not in lines


def test_print_limit_holds_at_each_fork(graph):
    assert graph("0.5,1,count") == ["700  <- shared", "400  <- left <- main"]


def test_period_is_not_count(graph):
    count, period = (int(graph(f"folded,{value}", "-c", 10)[0].split()[0])
                     for value in ("count", "period"))
    assert (count, period) == (40, 400)


def test_caller_order_leads_to_the_row_or_on_from_it(graph):
    assert graph("caller,count", "--no-children") == [
        "900  -> main", "500  +- right", "300     +- shared -> touch", "200     +- touch",
        "400  +- left -> shared -> touch"]
    assert graph("caller,count", of="left") == ["500  -> shared", "400  -> touch"]
    assert graph("folded,caller,count", of="shared") == ["700 shared;touch", "100 shared"]


def test_the_config_can_shape_or_hide_graphs(ktop, graph):
    ktop.config.write_text("[call-graph]\nprint-type = folded\nprint-limit = 1\n")
    assert graph("count") == ["400 touch;shared;left;main"]
    ktop.config.write_text("[call-graph]\nprint-type = none\n")
    assert graph("count") == []


def test_ignored_callees_count_as_the_function_itself(ktop, graph, program):
    assert graph("count", "--ignore-callees", "^sha", of="shared") == \
        ["500  +- left <- main", "300  +- right <- main"]
    args = (*EACH_FAULT, "--call-graph=fp", "--ignore-callees", "^(shared|right)$", "--", program)
    profile = ktop.profile(*args)
    assert [profile.samples(symbol=name) for name in ("shared", "right", "touch")] == [500, 500, 0]
    stacks = ktop.stacks(*args)
    assert stacks.ending_in("left", "shared").total == stacks.ending_in("right").total == 500


@pytest.mark.parametrize("name", ["outer", "middle"])
def test_inlined_callees_are_ignored_too(ktop, workloads, name):
    stacks = ktop.stacks("-g", "--inline", f"--ignore-callees=^{name}$", "--",
                         workloads.build("inlined"), 100)
    assert stacks.ending_in(name).total == stacks.through(name).total > stacks.total / 2


def nested(ktop, program, *args):
    """The number of all samples, the title, and each line's level, name and samples."""
    summary, title, *lines = ktop.report(*EACH_FAULT, "--hierarchy", "-n", *args, "--",
                                         program).splitlines()[:-1]
    lines = [line for line in lines if not re.match(r"\.\.\. \d+ more row", line)]
    cells = [re.fullmatch(r" *[\d.]+% +(\d+)  ( *)(.*)", line).groups() for line in lines]
    return (int(re.search(r"samples (\d+)", summary)[1]), title,
            [(len(indent) // 3, name, int(count)) for count, indent, name in cells])


def test_each_level_of_a_hierarchy_adds_up(ktop, program):
    samples, title, lines = nested(ktop, program, "-E", 0)
    assert title.endswith("Command / Object / Symbol")
    assert lines[2:4] == [(2, "touch", 900), (2, "shared", 100)]
    for level in range(3):
        assert sum(count for at, _, count in lines if at == level) == samples


def test_limits_leave_the_sums_of_a_hierarchy_whole(ktop, program):
    samples, _, lines = nested(ktop, program, "-E", 1, "--sort", "comm,symbol")
    assert lines[1:] == [(1, "touch", 900)] and 1000 < lines[0][2] <= samples
    _, _, lines = nested(ktop, program, "--percent-limit", 20, "--symbols", "touch,shared")
    assert lines == [(0, "call_paths", 1000), (1, "call_paths", 1000), (2, "touch", 900)]


def test_json_stays_flat(ktop, program):
    profile = ktop.profile(*EACH_FAULT, "--hierarchy", "-E", 1, "--", program)
    assert [(row["symbol"], row["samples"]) for row in profile.rows()] == [("touch", 900)]
