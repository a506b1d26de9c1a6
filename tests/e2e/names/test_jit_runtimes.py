"""Real JITs: node and the JVM."""

import subprocess
from pathlib import Path

import pytest

from harness import ROOT, Stacks, needs_program, needs_sampling
from harness.sanitizer import SLOWDOWN

pytestmark = needs_sampling

SOURCES = ROOT / "tests/workloads"


@pytest.fixture
def pids():
    """The processes whose maps are to be removed."""
    pids = []
    yield pids
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("flag, method", [("--perf-basic-prof", "fp"), ("--perf-prof", "dwarf")])
def test_node(ktop, pids, flag, method):
    needs_program("node")
    stacks = ktop.stacks("--call-graph", method, "--",
                         "sh", "-c", 'echo $$ >pid; exec "$@"', "-",
                         "node", flag, "--no-turbo-inlining", "--interpreted-frames-native-stack",
                         SOURCES / "hot.js", 700 * SLOWDOWN)
    pids.append(int((ktop.home / "pid").read_text()))
    hot = stacks.where(lambda stack: "hotLoop" in stack.frames[-1])
    whole = hot.where(lambda stack: len(stack.frames) > 1 and "outerLoop" in stack.frames[-2] and
                      "node::Start" in stack.frames)
    assert hot.total > 0.3 * stacks.total, stacks
    assert whole.total > 0.9 * hot.total, hot


@pytest.fixture(scope="module")
def classes(public_folder):
    needs_program("javac")
    subprocess.run(["javac", "-d", public_folder, SOURCES / "Hot.java"], check=True)
    return public_folder


@pytest.fixture
def start_java(classes, workloads, pids):
    def start(*flags):
        java = workloads.start(Path("java"), "-Xbatch", "-XX:-Inline", "-XX:+PreserveFramePointer",
                               "-XX:-UsePerfData", *flags, "-cp", classes, "Hot")
        pids.append(java.pid)
        return java

    return start


def test_jcmd_names_a_running_jvm(ktop, start_java):
    java = start_java()
    run = ktop.watch("-p", java.pid).until_samples(50, dso="[jit]", symbol="[unknown]")
    for _ in range(2):
        subprocess.run(["jcmd", str(java.pid), "Compiler.perfmap"], check=True)
        run.until_samples(run.profile.samples(symbol="int Hot.hotLoop(int)") + 200,
                          symbol="int Hot.hotLoop(int)")
    assert run.stop().profile.values("dso", symbol="int Hot.hotLoop(int)") == {"[jit]"}


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_the_map_that_a_jvm_writes_at_exit_names_its_run(ktop, start_java, method):
    java = start_java("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
    run = ktop.start("-p", java.pid, "--format=folded", "--call-graph", method)
    # A second ktop measures out the run.
    ktop.sample("-p", java.pid, count=700)
    java.go()
    stacks = Stacks.parse(run.wait().stdout)
    hot = stacks.ending_in("void Hot.outerLoop(int, int)", "int Hot.hotLoop(int)")
    assert hot.through("JavaMain").total > 0.7 * stacks.total, stacks
