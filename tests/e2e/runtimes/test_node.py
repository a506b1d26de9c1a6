"""node's stacks: each tier of code, and each kind of frame between two functions."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import ROOT, needs_program, needs_root, needs_sampling
from harness.binaries import LIBRARY
from harness.interpreters import as_stacks, assert_paths, interpreters, judge_paths, record_script
from harness.reports import Stacks
from harness.sanitizer import SLOWDOWN

pytestmark = [needs_sampling, needs_root]

PATHS = ROOT / "tests/workloads/node/paths.js"
SCENES = ROOT / "tests/workloads/node/scenes.js"

INTERPRETED = ["--no-opt", "--no-maglev", "--no-sparkplug"]
BASELINE = ["--no-opt", "--no-maglev", "--always-sparkplug"]

# `make test-runtimes` has time for a longer proof.
CHURN_SAMPLES = 10000 if os.environ.get("KTOP_RUNTIMES") else 2000

# Each function of scenes.js that calls spin(), with frames that lead to it, the outermost first.
CALLERS = {
    "Cart": ["main"],
    "get total": ["main"],
    "compare": ["main", "sorted", "Builtins_ArrayPrototypeSort"],
    "replacer": ["main", "replaced"],
    "generator": ["main", "generated"],
    "fromWasm": ["main", "throughWasm"],
    "fromAddon": ["main", "throughAddon", "addon_call_back", "napi_call_function"],
    "awaited": ["Builtins_RunMicrotasks"],
    "inWorker": ["uv_run"],
}


@pytest.fixture(params=interpreters("node"))
def node(request):
    return request.param.path


def record(ktop, workloads, command, *args, count=1200):
    node, *rest = command
    if subprocess.check_output([node, "--version"]).startswith(b"v18."):
        rest = [word for word in rest if word != "--no-maglev"]
    workload = workloads.start(node, *rest)
    return record_script(ktop, "node", "-p", workload.pid, *args, count=count)


def stripped(node, folder):
    """A node whose V8 has no symbol table."""
    needs_program("strip")
    library = re.search(r"(libnode\S*) => (\S+)", subprocess.check_output(["ldd", node], text=True))
    if not library:
        subprocess.run(["strip", "-o", folder / "node", node], check=True)
        return folder / "node"
    subprocess.run(["strip", "-o", folder / library[1], library[2]], check=True)
    script = folder / "node"
    script.write_text(f'#!/bin/sh\nLD_PRELOAD="{folder / library[1]}" '
                      f'LD_LIBRARY_PATH="{Path(library[2]).parent}" exec "{node}" "$@"\n')
    script.chmod(0o755)
    return script


def broken(stacks):
    """Stacks are also marked as truncated, until the dump has grown to hold them."""
    return stacks.where(lambda stack: (stack.mark or "").startswith("broken"))


def in_order(frames, *names):
    rest = iter(frames)
    return all(name in rest for name in names)


def line_of(text):
    return next(n for n, line in enumerate(SCENES.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("mode, flags, share", [
    ("plain", BASELINE, 0.99),
    ("closures", ["--no-turbo-inlining"], 0.9),
], ids=["baseline", "fresh closures"])
def test_paths_that_change_every_10_microseconds(ktop, workloads, node, mode, flags, share):
    stacks = as_stacks(record(ktop, workloads, [node, *flags, PATHS, mode], "-g"))
    assert_paths(stacks.through("node::Start"), "main", share)
    assert broken(stacks).total < 0.02 * stacks.total


@pytest.mark.parametrize("flags", [INTERPRETED, []], ids=["interpreted", "all tiers"])
def test_code_that_is_freed_or_moved_never_lends_its_name(ktop, workloads, node, flags):
    samples = record(ktop, workloads, [node, *flags, "--expose-gc", PATHS, "churn"], "-g",
                     count=CHURN_SAMPLES)
    right, _, wrong = judge_paths(as_stacks(samples).through("node::Start"), "main")
    assert not wrong, wrong
    # Under TSan, ktop can be so late that all the code is gone.
    assert SLOWDOWN > 1 or right.where(lambda stack: re.fullmatch(r"p\d_7", stack.frames[-1]))


def test_a_ktop_that_falls_behind_takes_no_new_code_for_the_old(ktop, workloads, node):
    process = workloads.start(node, "--expose-gc", PATHS, "churn")
    run = ktop.start("-e", "cpu-clock", "-g", "-p", process.pid, "--format=folded", "--duration", 4)
    while run.process.poll() is None:
        for number, seconds in (signal.SIGCONT, 0.03), (signal.SIGSTOP, 0.3):
            run.process.send_signal(number)
            time.sleep(seconds)
    stacks = Stacks.parse(run.wait().stdout)
    assert stacks and not judge_paths(stacks.through("main"), "main").wrong


@pytest.mark.parametrize("kind", ["interpreted", "optimised and stripped"])
def test_stacks_are_whole_through_each_kind_of_frame(ktop, workloads, node, home, kind):
    # node 24's Maglev does not record which inlined function a leaf is in.
    command = [node, *INTERPRETED] if kind == "interpreted" \
        else [stripped(node, home), "--no-maglev"]
    addon = workloads.build("node_addon", LIBRARY)
    samples = record(ktop, workloads, [*command, SCENES, addon], "-g")
    spinning = [sample for sample in samples if sample.names[0] == "spin"]
    hot = [sample for sample in spinning
           if (Path(sample.frames[0].file), sample.frames[0].line) == (SCENES, line_of("// spins"))]
    assert as_stacks(hot).total > 0.9 * as_stacks(spinning).total

    stacks = as_stacks(spinning)
    unmarked = stacks.where(lambda stack: not stack.mark)
    whole = unmarked.where(lambda stack: stack.frames[-2] in CALLERS
                           and in_order(stack.frames, *CALLERS[stack.frames[-2]]))
    assert {stack.frames[-2] for stack in whole} == set(CALLERS)
    assert whole.total > 0.9 * unmarked.total
    assert broken(stacks).total < 0.01 * stacks.total
    for stack in unmarked:
        assert stack in whole or "[unknown]" in stack.frames, stack
    matching = as_stacks(samples).through("RegExp")
    assert matching.through("matched").total >= 0.9 * matching.total > 0


def test_a_flat_run_names_an_interpreted_function(ktop, workloads, node):
    stacks = as_stacks(record(ktop, workloads, [node, *INTERPRETED, PATHS]))
    working = stacks.where(lambda stack: stack.frames[-1] in {f"p{path}_7" for path in range(8)})
    assert working.total > 0.85 * stacks.total, stacks
