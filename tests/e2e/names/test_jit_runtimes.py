"""The maps of real JITs. node and the JVM fall back on them where ktop reads no memory."""

import subprocess
from pathlib import Path

import pytest

from harness import ROOT, needs_program, needs_sampling
from harness.sanitizer import not_under

pytestmark = needs_sampling

SOURCES = ROOT / "tests/workloads"


@pytest.fixture
def pids():
    """The processes whose maps are to be removed."""
    pids = []
    yield pids
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@not_under("TSan", because="node's tables take longer than a sample is parked")
@pytest.mark.parametrize("flags, method", [
    (["--perf-basic-prof"], "fp"),
    (["--perf-prof", "--perf-prof-unwinding-info"], "dwarf"),
], ids=["map", "jitdump"])
def test_node(ktop, pids, flags, method):
    needs_program("node")
    stacks = ktop.stacks("--runtimes=off", "--call-graph", method, "--",
                         "sh", "-c", 'echo $$ >pid; exec "$@"', "-",
                         "node", *flags, "--no-turbo-inlining", "--interpreted-frames-native-stack",
                         SOURCES / "hot.js", 700)
    pids.append(int((ktop.home / "pid").read_text()))
    hot = stacks.where(lambda stack: "hotLoop" in stack.frames[-1])
    whole = hot.where(lambda stack: len(stack.frames) > 1 and "outerLoop" in stack.frames[-2] and
                      "node::Start" in stack.frames)
    assert hot.total > 0.3 * stacks.total, stacks
    assert whole.total > 0.9 * hot.total, hot


def test_jcmd_names_a_running_jvm(ktop, workloads, home, pids):
    needs_program("javac")
    subprocess.run(["javac", "-d", home, SOURCES / "Hot.java"], check=True)
    java = workloads.start(Path("java"), "-Xbatch", "-XX:-Inline", "-XX:-UsePerfData", "-cp", home,
                           "Hot")
    pids.append(java.pid)
    run = ktop.watch("--runtimes=off", "-p", java.pid)
    run.until_samples(50, dso="[jit]", symbol="[unknown]")
    for _ in range(2):
        subprocess.run(["jcmd", str(java.pid), "Compiler.perfmap"], check=True)
        run.until_samples(run.profile.samples(symbol="int Hot.hotLoop(int)") + 200,
                          symbol="int Hot.hotLoop(int)")
    assert run.stop().profile.values("dso", symbol="int Hot.hotLoop(int)") == {"[jit]"}
