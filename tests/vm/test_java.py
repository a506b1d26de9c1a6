"""HotSpot lays out its frames otherwise on arm64."""

import sys

import pytest

from arm64_guest import SYSROOT, Arm64Guest
from guest import ROOT

sys.path.insert(0, str(ROOT / "tests/e2e"))
from harness.interpreters import assert_paths  # noqa: E402
from harness.java import JNI_FLAGS, compile_java  # noqa: E402
from harness.reports import Stacks  # noqa: E402

LIBRARIES = "jli", "java", "jimage", "zip", "net", "nio", "verify", "jvm"


def add_jvm(guest):
    home = max(SYSROOT.glob("usr/lib/jvm/java-*-openjdk-arm64"))
    libraries = [path for name in LIBRARIES for path in home.glob(f"lib/**/lib{name}.so")]
    for path in home / "bin/java", *libraries:
        guest.add_program(path, f"jvm/{path.relative_to(home)}")
    for name in "lib/modules", "lib/server/classes.jsa":
        guest.add(f"jvm/{name}", (home / name).read_bytes())
    guest.add("jvm/lib/jvm.cfg", b"-server KNOWN\n")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    guest = Arm64Guest(tmp_path_factory.mktemp("arm64_java"))
    add_jvm(guest)
    compile_java(guest.root / "classes", "Paths", "Scenes")
    guest.compile("java_native.c", "-fno-optimize-sibling-calls", *JNI_FLAGS)
    return guest.run("java.sh", megabytes=1536, counted=True)


def main_thread(results, run):
    assert results.text(f"{run}.status") == "0\n", results.text(f"{run}.log")
    return Stacks.parse(results.text(f"{run}.stacks")).where(lambda stack: stack.comm == "java")


def test_paths_are_right(results):
    assert_paths(main_thread(results, "Paths"), "Paths.main", 0.97)


def test_stacks_cross_jni_in_both_directions(results):
    stacks = main_thread(results, "Scenes")
    whole = stacks.through("JavaMain").through("Scenes.round")
    assert whole.total >= 0.97 * stacks.total, stacks.where(lambda stack: stack.mark)
    assert whole.through("Java_Scenes_throughNative").ending_in("Scenes.calledBack", "Scenes.spin")
