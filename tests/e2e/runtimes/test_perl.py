"""Perl's subs by name."""

import pytest

from harness import ROOT, needs_root, needs_sampling
from harness.interpreters import as_stacks, assert_paths, interpreters, record_script
from harness.scenes import assert_two_lines, contained, script_stacks

pytestmark = [needs_sampling, needs_root]

WORKLOADS = ROOT / "tests/workloads/perl"


@pytest.fixture(params=interpreters("perl"))
def perl(request):
    return request.param.path


def test_paths_that_change_every_10_microseconds(ktop, workloads, perl):
    workload = workloads.start(perl, WORKLOADS / "paths.pl")
    samples = record_script(ktop, "perl", "-g", "-p", workload.pid)
    assert_paths(as_stacks(samples), "main::main", 0.99)


def test_each_kind_of_call(ktop, workloads, perl):
    script = WORKLOADS / "scenes.pl"
    samples = record_script(ktop, "perl", "-g", "-p", workloads.start(perl, script).pid)
    expected = {
        ("Shop::Cart::total",), ("Shop::Cart::größe",), ("Shop::Cart::AUTOLOAD",),
        ("Shop::Cart::DESTROY",), ("main::__ANON__",), ("lexical",),
        ("Shop::Cart::add", "main::search", "main::matches"),
        ("main::sort_items", "(sort)"),
        ("main::guard", "main::fail"), ("main::landed",), ("(eval)",), ("(require)",)}
    stacks = script_stacks(samples, "[perl]").ending_in("main::spin")
    assert {stack.frames for stack in stacks} == \
        {("(main)", "main::main", *frames, "main::spin") for frames in expected}
    assert_two_lines(samples, script, "main::two_lines")

    # List::Util::first lies between its caller and the callback, and Digest::MD5 beneath its own.
    for sample in samples:
        dsos = [frame.mapping.path for frame in sample.frames]
        if "main::matches" in sample.names and "main::spin" in sample.names:
            assert dsos[sample.names.index("main::matches") + 1].endswith("/Util.so"), sample
    assert any(sample.frames[0].mapping.path.endswith("/MD5.so") and "main::digest" in sample.names
               for sample in samples)


def test_freed_subs_in_a_thread_and_a_forked_child(ktop, workloads, cgroup, perl):
    workloads.start(perl, WORKLOADS / "churn.pl", under=contained(cgroup))
    stacks = script_stacks(record_script(ktop, "perl", "-g", "-G", cgroup), "[perl]")
    assert_paths(stacks, "main::churn", 0.99)
    callers = {0: ("(main)",), 1: ("main::in_thread",), 2: ("(main)", "main::in_child")}
    for tens, frames in callers.items():
        for path in range(10 * tens, 10 * tens + 8):
            assert {stack.frames for stack in stacks.ending_in(f"main::p{path}_1")} == \
                {(*frames, "main::churn", f"main::p{path}_0", f"main::p{path}_1")}
    assert {stack.frames for stack in stacks.ending_in("main::spin")} == \
        {("(main)", "main::churn", "main::define_and_call", f"main::p{path}_0",
          f"main::p{path}_1", "main::spin") for path in range(30, 38)}
