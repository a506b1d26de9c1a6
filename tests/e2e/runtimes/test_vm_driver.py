"""What all virtual machines share: waits, the size of the dump, users, and the switch."""

import shutil
from pathlib import Path

import pytest

from harness import needs_root, needs_sampling
from harness.interpreters import Interpreter
from harness.java import QUIET, compile_java
from harness.workloads import SOURCES

pytestmark = [needs_sampling, needs_root]

DEPTH = 200


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Waits")


def start(workloads, classes, *arguments, **how):
    return workloads.start(Interpreter("java", "debian").path, *QUIET, "-Xint", "-cp", classes,
                           "Waits", *arguments, **how)


def test_a_wait_shows_under_its_method_with_its_kind(ktop, workloads, classes):
    process = start(workloads, classes)
    run = ktop.watch("--off-cpu", "-p", process.pid, "--sort", "tid,wait,symbol")
    run.until_samples(3, symbol="Waits.contend", wait="lock")
    profile = run.stop().profile
    for symbol, kinds in (("Waits.stuckAtMonitor", {"lock"}),
                          ("jdk.internal.misc.Unsafe.park", {"lock", "condition"})):
        assert profile.values("wait", symbol=symbol) - {"cpu"} == kinds


def test_without_stacks_an_interpreted_method_is_named_from_the_start(ktop, workloads, classes):
    process = start(workloads, classes, 1)
    profile = ktop.watch("-p", process.pid).until_samples(100, symbol="Waits.spin").stop().profile
    assert profile.samples(symbol="Waits.spin") >= 0.95 * profile.samples(dso="[java]")

    off = ktop.watch("--runtimes=off", "-p", process.pid).until_samples(20, dso="[jit]").stop()
    assert off.profile.rows(dso="[java]") == []


def test_node_is_found_under_another_name_in_a_container(ktop, workloads, home):
    """No sample of its hot loop is in the binary."""
    script = 'mount -t tmpfs none "$0" && cp "$1" "$0/shop" && exec "$0/shop" "$2" "$3"'
    (home / "private").mkdir()
    process = workloads.start(Path("/bin/sh"), "-c", script, home / "private",
                              Interpreter("node", "debian").path, "--no-turbo-inlining",
                              SOURCES / "node/cart.js", under=("unshare", "-m"))
    ktop.watch("-p", process.pid).until_samples(20, dso="[node]", symbol="total").stop()


def test_the_dump_grows_for_an_ordinary_users_deep_stack(ktop, workloads, classes, stranger, home):
    shutil.copy(classes / "Waits.class", home)
    process = start(workloads, home, DEPTH, user=stranger)
    run = ktop.watch("-g", "-p", process.pid, user=stranger)
    run.until(lambda: run.profile.rows(symbol="Waits.main"), "a whole stack")
    assert run.stop().profile.rows(dso="[jit]") == []
