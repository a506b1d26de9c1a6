"""What is read of node's functions: names, files, lines and inlined callers."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, needs_root, needs_sampling
from harness.interpreters import interpreters, record_script

pytestmark = [needs_sampling, needs_root]

NAMES = ROOT / "tests/workloads/node/names.mjs"
DEOPTIMISED = ROOT / "tests/workloads/node/deoptimised.js"
LINES = NAMES.read_text().splitlines()


def line_of(text):
    return next(number for number, line in enumerate(LINES, 1) if text in line)


ARROW = line_of("// anonymous")
ANONYMOUS = f"(anonymous names.mjs:{ARROW}:{LINES[ARROW - 1].index('(n)') + 1})"
FIRST_LINES = {"total": line_of("total(n)"), "shop.discount": line_of("shop.discount ="),
               "合計": line_of("function 合計"), ANONYMOUS: ARROW}


@pytest.fixture(params=interpreters("node"))
def node(request):
    return request.param.path


def record_jobs(ktop, workload, count):
    """Each sample that is in a job, with its frames from the job outwards."""
    samples = record_script(ktop, "node", "-p", workload.pid, "-g", count=count)
    jobs = [sample for sample in samples if sample.names[0] in FIRST_LINES]
    assert weight(jobs) > 0.8 * weight(s for s in samples if "repeat" in s.names) > 0
    return jobs


def weight(samples):
    return sum(sample.values["samples"] for sample in samples)


@pytest.mark.parametrize("flags", [
    ["--no-opt", "--no-maglev", "--no-sparkplug"],
    ["--no-opt", "--no-maglev", "--always-sparkplug"],
    ["--no-opt", "--maglev"],
    [],
], ids=["interpreted", "baseline", "maglev", "turbofan"])
def test_each_tier_gives_the_same_names_and_lines(ktop, workloads, node, flags):
    if subprocess.run([node, "--no-maglev", "-e", ""], capture_output=True).returncode:
        if "--maglev" in flags:
            pytest.skip("this node has no Maglev")
        flags = [flag for flag in flags if flag != "--no-maglev"]
    workload = workloads.start(node, "--no-enable-lazy-source-positions", *flags, NAMES)
    jobs = record_jobs(ktop, workload, 600)
    assert {sample.names[0] for sample in jobs} == set(FIRST_LINES)
    for sample in jobs:
        job = sample.frames[0]
        assert Path(job.file) == NAMES and 0 <= job.line - FIRST_LINES[job.name] <= 4, job
    callers = [("small", line_of("// in small")), ("round", line_of("// in round"))]
    whole = [sample for sample in jobs if "[unknown]" not in sample.names[:3]]
    assert {tuple((f.name, f.line) for f in s.frames[1:3]) for s in whole} == {tuple(callers)}
    assert weight(whole) > 0.9 * weight(jobs)


def test_a_deoptimised_frame_keeps_its_inlined_callers(ktop, workloads, node):
    workload = workloads.start(node, "--allow-natives-syntax", DEOPTIMISED)
    samples = record_script(ktop, "node", "-p", workload.pid, "-g", count=200)
    assert {tuple(sample.names[:3]) for sample in samples if sample.names[0] == "spin"} == {
        ("spin", "inlined", "outer")}


def test_an_unknown_version_is_told_and_not_read(ktop, workloads, home):
    program = shutil.copy(workloads.build("node_unknown", ("-rdynamic",)), home / "node")
    run = ktop.watch("-g", "-p", workloads.start(Path(program)).pid)
    run.until(lambda: "this build of node is unknown" in run.stderr, "advice").stop()
    assert run.profile.rows(dso="[node]") == []


def test_shares_agree_with_nodes_own_profiler(ktop, workloads, node, home):
    workload = workloads.start(node, "--cpu-prof", f"--cpu-prof-dir={home}",
                               "--cpu-prof-name=own.json", "--cpu-prof-interval=250", NAMES)
    jobs = record_jobs(ktop, workload, 3000)
    workload.process.stdin.close()
    assert workload.process.wait() == 0

    profile = json.loads((home / "own.json").read_text())
    frames = {each["id"]: each["callFrame"] for each in profile["nodes"]}
    own = Counter(frames[sample]["lineNumber"] + 1 for sample in profile["samples"]
                  if frames[sample]["url"] == NAMES.as_uri())
    total = sum(own[line] for line in FIRST_LINES.values())
    for name, line in FIRST_LINES.items():
        share = weight(sample for sample in jobs if sample.names[0] == name) / weight(jobs)
        assert share == pytest.approx(own[line] / total, abs=0.08), name
