"""-b, -j and lbr stacks, on synthetic recordings that perf script is asked about too."""

import re
from collections import Counter

import pytest

from harness.fake_perf_data import (ANY_BRANCH, BRANCH_STACK, CALLCHAIN, USER_CALL_STACK, Synthetic,
                                    perf_script)

MISPREDICTED, PREDICTED = 1, 2
IN_KERNEL = 0xffffffff81000100
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512


@pytest.fixture
def program(workloads):
    return workloads.build("page_toucher", ("-no-pie",))


@pytest.fixture
def branches(program, home):
    file = Synthetic(program, BRANCH_STACK, ANY_BRANCH)
    main, heap, stack = (file.at[name] + 1 for name in ("main", "touch_heap", "touch_stack"))
    for _ in range(10):
        file.sample(stack, branches=[(main, stack, PREDICTED), (heap, main, MISPREDICTED),
                                     (heap, heap, PREDICTED), (0, 0, 0)])
    file.sample(main, branches=[(IN_KERNEL, main, 0), (main, 0x7000000, 0)])
    file.sample(main)
    return file.write(home / "perf.data")


def counts(profile, *keys):
    return {tuple(row[key] for key in keys): row["samples"] for row in profile.rows()}


def test_each_branch_counts_as_in_perf_script(ktop, branches):
    keys = "symbol_from", "symbol_to", "mispredict"
    ours = counts(ktop.profile("--input", branches, "-b", "--sort", ",".join(keys)), *keys)
    theirs = Counter((source, target, "Y" if flag == "M" else "N") for source, target, flag in
                     re.findall(r"(\w+)\+\w+/(\w+)\+\w+/([MP])/",
                                perf_script(ktop, branches, "brstacksym")))
    assert theirs == {("main", "touch_stack", "N"): 10, ("touch_heap", "main", "Y"): 10,
                      ("touch_heap", "touch_heap", "N"): 10}
    assert ours == {**theirs, ("[kernel]", "main", "[none]"): 1, ("main", "[unknown]", "[none]"): 1,
                    ("[none]", "[none]", "[none]"): 1}


@pytest.mark.parametrize("flags", [["-b"], ["-j", "any_call"]], ids=" ".join)
def test_branches_share_their_samples_weight(ktop, branches, flags):
    profile = ktop.profile("--input", branches, *flags)
    assert profile.period() == 12 * 1000
    assert profile.samples(comm="page_toucher", symbol_from="touch_heap", symbol_to="main") == 10


def test_both_ends_have_a_dso_and_the_source_is_the_symbol(ktop, branches):
    profile = ktop.profile("--input", branches, "-b", "--sort", "dso_from,dso_to,symbol")
    assert profile.samples(dso_from="[kernel]", dso_to="page_toucher") == 1
    assert profile.samples(dso_from="page_toucher", dso_to="page_toucher",
                           symbol="touch_heap") == 20


def test_a_trace_has_a_samples_branches_oldest_first(ktop, branches):
    lines = ktop.report("--input", branches, "-b", "--trace", "--fields", "symbol").splitlines()
    assert [re.findall(r"(\w+)\S* += *> +(\w+)", line) for line in lines[:3]] == [
        [("touch_heap", "touch_heap")], [("touch_heap", "main")], [("main", "touch_stack")]]


def test_without_the_flag_the_samples_are_plain(ktop, branches):
    profile = ktop.profile("--input", branches)
    assert counts(profile, "symbol") == {("touch_stack",): 10, ("main",): 2}


def test_a_recording_without_branches_says_so(ktop, program, home):
    file = Synthetic(program, 0)
    file.sample(file.at["main"])
    run = ktop.run("--input", file.write(home / "perf.data"), "-b", status=1)
    assert "record with -b" in run.stderr


def test_lbr_stacks_are_complete_only_from_the_threads_start(ktop, program, home):
    file = Synthetic(program, CALLCHAIN | BRANCH_STACK, USER_CALL_STACK)
    names = "touch_stack", "grow_stack", "main", "_start"
    inside = [file.at[name] + 8 for name in names]
    calls = [(caller, file.at[callee], 0) for caller, callee in zip(inside[1:], names)]
    file.sample(inside[0], chain=[USER_MARK, inside[0]], branches=calls)
    file.sample(inside[0], chain=[USER_MARK, inside[0]], branches=calls[:1])
    file.sample(IN_KERNEL, chain=[KERNEL_MARK, IN_KERNEL, USER_MARK, inside[0]], branches=calls)
    file.sample(inside[0], chain=[USER_MARK, inside[0]], branches=[(0x7000000, inside[0], 0)])
    data = file.write(home / "perf.data")
    whole = names[::-1]
    assert {(stack.mark, tuple(name for name in stack.frames if name in names), len(stack.frames))
            for stack in ktop.stacks("--input", data)} == {
        (None, whole, 4), (None, whole, 5), ("[truncated]", whole[2:], 2),
        ("[broken]", whole[3:], 1)}
    first = perf_script(ktop, data, "ip,sym").strip().split("\n\n")[0]
    assert tuple(dict.fromkeys(first.split()[1::2])) == names
