"""Probes count truly, say when they cannot, and leave the probed program in good health."""

from collections import Counter
from pathlib import Path

import pytest

from harness import needs_whole_system
from harness.binaries import LIBRARY, install, tool
from test_probes import check, dry_run, needs_uprobes

pytestmark = [needs_uprobes, needs_whole_system]

ROUNDS = 10
TAIL_CALLS = ("-foptimize-sibling-calls",)


def returned(*values):
    return Counter(f"retval={value}" for value in values)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_return_counts_once_however_deep_and_by_whichever_exit(ktop, workloads, compiler):
    check(ktop, workloads.build("function_exits", TAIL_CALLS, compiler), {
        "descend%return $retval": returned(*[*range(1, 201)] * ROUNDS),
        "passes_on%return $retval": returned(*[-1, 101] * 5),
        "chooses%return $retval": returned(*[5, 103, 103, 7, 208] * 2),
        "strays%return $retval": returned(*[1] * 9, 101),
        "dispatches%return $retval": returned(*[101] * ROUNDS),
    })


def test_a_value_behind_a_bad_pointer_is_a_fault(ktop, workloads):
    check(ktop, workloads.build("function_exits", TAIL_CALLS), {
        "inspect node->kind after=node->next->kind node->name:string": {
            "kind=7 after=0 name=first": ROUNDS,
            "kind=0 after=(fault) name=last": ROUNDS,
            "kind=(fault) after=(fault) name=(fault)": 2 * ROUNDS},
    })


@pytest.mark.parametrize("terms, rounds", [
    ("kind == 0", 1), ("after==0", 1), ("kind < 7 || after & 1", 1), ("!(kind == 0)", 3),
    ('name == "kind == 0" || kind >= 0', 2),
])
def test_a_filter_does_not_take_a_fault_for_0(ktop, workloads, terms, rounds):
    program = workloads.build("function_exits", TAIL_CALLS)
    spec = "inspect node->kind after=node->next->kind node->name:string"
    profile = ktop.profile("-x", program, "--probe", spec, "--filter", terms, "--", program)
    assert profile.samples() == rounds * ROUNDS


def test_a_go_function_counts_once_while_its_stack_grows(ktop, workloads):
    check(ktop, workloads.build_go("stack_growth"),
          {"main.climb height": {f"height={n}": 50 for n in range(10)}})


@pytest.fixture
def iterator(workloads, home):
    return install(workloads.build("iterator", LIBRARY + TAIL_CALLS), home / "libiterator.so")


@pytest.fixture
def iterating(workloads, iterator):
    return workloads.start(workloads.build("iterating", [iterator]))


def test_an_exception_passes_through_a_c_function_whose_return_is_probed(ktop, iterator, iterating):
    profile = ktop.follow(iterating, "-x", iterator, "--probe", "visit%return")
    assert iterating.process.wait() == 0
    assert profile.samples() == 5


def test_a_return_that_must_be_replaced_is_judged_by_the_process(ktop, iterator, iterating, home):
    spec = "hand_over%return"
    assert "uses exceptions" in dry_run(ktop, iterator, spec, "-p", iterating.pid, status=2).stderr
    assert "any program" in dry_run(ktop, iterator, spec, status=2).stderr
    (home / "plain.c").write_text("void hand_over(void (*)(int), int); static void f(int n) {}"
                                  "int main(void) { hand_over(f, 1); }")
    tool("gcc", home / "plain.c", iterator, "-o", home / "plain")
    check(ktop, home / "plain", {spec: {"": 1}}, binary=iterator)


def test_a_target_that_starts_programs_is_judged_by_those_too(ktop, iterator, workloads, home):
    shell = workloads.start(Path("/bin/sh"), "-c", "echo ready; read go")
    spec = "hand_over%return"
    assert "the target starts" in dry_run(ktop, iterator, spec, "-p", shell.pid, status=2).stderr
    (home / "host.c").write_text("void hand_over(void (*f)(int), int n) { f(n); }"
                                 "int main(void) { return 0; }")
    tool("gcc", "-O2", "-g", home / "host.c", "-Wl,--no-as-needed", "-lstdc++", "-o", home / "host")
    assert "exceptions" in dry_run(ktop, home / "host", spec, "-p", shell.pid, status=2).stderr


def test_a_function_that_may_be_inlined_unseen_is_a_lower_bound(ktop, workloads, home):
    program = workloads.build("function_exits", TAIL_CALLS)
    tool("objcopy", "--strip-debug", program, home / "bare")

    def count(binary, spec):
        run = ktop.run("-x", binary, "--probe", spec, "-d", 60, "-o", "run.pb.gz", "--", binary)
        header = ktop.run("--batch", "--input", "run.pb.gz").stdout.splitlines()[0]
        report, = ktop.profile("--input", "run.pb.gz").reports
        marks = {"lower bound" in run.stderr, "exact" not in header, "lower_bound" in report}
        return report["samples"], marks

    assert count(program, "step") == (ROUNDS + 1, {False})
    assert count(home / "bare", "step") == (1, {True})
    assert count(home / "bare", "step+0") == (1, {False})
    assert count(program, "dispatches%return") == (ROUNDS, {True})


def test_a_line_that_clang_has_duplicated_is_a_lower_bound(ktop, home):
    (home / "unrolled.c").write_text("volatile int a, b; int main(void) {\n"
                                     "for (int i = 0; i < 4; i++) {\na = i;\nb = i;\n}\n"
                                     "return a - b;\n}\n")
    tool("clang", "-O2", "-g", "unrolled.c", "-o", "unrolled", cwd=home)
    reports = ktop.profile("-x", "./unrolled", "--probe", "unrolled.c:3", "--probe", "unrolled.c:6",
                           "-d", 60, "--", "./unrolled").reports
    assert [(report["samples"], "lower_bound" in report) for report in reports] == \
        [(1, True), (1, False)]
