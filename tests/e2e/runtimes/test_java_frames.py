"""Stacks through each kind of HotSpot's frames."""

import platform
import re
import subprocess
import zipfile

import pytest

from harness import needs_root, needs_sampling
from harness.interpreters import (as_stacks, assert_paths, interpreters, judge_paths, record_script,
                                  thorough)
from harness.java import JNI_FLAGS, QUIET, compile_java
from harness.scenes import script_stacks
from harness.workloads import SOURCES

pytestmark = [needs_sampling, needs_root]

G = "-g", "--call-graph=dwarf,32768"


@pytest.fixture(params=interpreters("java"))
def java(request):
    return request.param.path


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Paths", "Scenes", "Throws", "Virtual")


def main_thread(stacks, launcher="java"):
    """It inherits the launcher's name, and the JVM's own threads have others."""
    return stacks.where(lambda stack: stack.comm == launcher)


@pytest.mark.parametrize("flags", [
    pytest.param(["-XX:CompileCommand=exclude,*::*_2", "-XX:CompileCommand=dontinline,*::*_4"],
                 id="mixed"),
    pytest.param(["-Xint"], id="interpreted", marks=thorough),
    pytest.param(["-XX:TieredStopAtLevel=1", "-XX:-Inline"], id="c1", marks=thorough),
    pytest.param(["-XX:-TieredCompilation", "-XX:-Inline"], id="c2", marks=thorough),
])
def test_paths_that_change_every_microsecond(ktop, workloads, java, classes, flags):
    workload = workloads.start(java, *QUIET, *flags, "-cp", classes, "Paths")
    stacks = as_stacks(record_script(ktop, "java", *G, "-p", workload.pid))
    assert_paths(main_thread(stacks), "Paths.main", 0.98)


@pytest.mark.parametrize("mode, flags", [
    pytest.param("churn", [], id="unloaded"),
    pytest.param("keep", ["-XX:+UseG1GC", "-XX:+ExplicitGCInvokesConcurrent"], id="g1 cycles",
                 marks=thorough),
])
def test_no_name_is_wrong_while_classes_and_code_are_replaced(ktop, workloads, java, classes, mode,
                                                              flags):
    workload = workloads.start(java, *QUIET, "-XX:ReservedCodeCacheSize=5m", *flags, "-cp", classes,
                               "Paths", mode)
    stacks = as_stacks(record_script(ktop, "java", *G, "-p", workload.pid, count=8000))
    right, _, wrong = judge_paths(main_thread(stacks), "Paths.main")
    assert not wrong, wrong
    assert right.through("Paths$Tail.run")


@pytest.mark.parametrize("flags", [
    pytest.param([], id="tiered"),
    pytest.param(["-Xint"], id="interpreted", marks=thorough),
    pytest.param(["-XX:TieredStopAtLevel=1"], id="c1", marks=thorough),
])
def test_each_kind_of_call(ktop, workloads, java, classes, flags):
    library = workloads.build("java_native", JNI_FLAGS)
    workload = workloads.start(java, *QUIET, *flags, "-Xbatch",
                               "-XX:CompileCommand=dontinline,Scenes::spin",
                               "-XX:CompileCommand=dontinline,Scenes::play",
                               "-cp", classes, "Scenes", library)
    samples = [sample for sample in record_script(ktop, "java", *G, "-p", workload.pid)
               if sample.labels["comm"] == "java"]
    stacks = as_stacks(samples)
    whole = stacks.where(lambda stack: not stack.mark and "JavaMain" in stack.frames)
    assert whole.total >= 0.97 * stacks.total, stacks.where(lambda stack: stack.mark)

    # The frames of the JDK, between a handle or a Method and its target, differ by version.
    ways = {tuple(frame.removeprefix("Scenes") for frame in stack.frames
                  if frame.startswith("Scenes"))
            for stack in script_stacks(samples, "[java]").ending_in("Scenes.spin")
            if not stack.mark}
    expected = {(".outer", ".inner"), (".throughNative", ".calledBack"), (".byHandle",),
                (".byReflection",), (".locked",), ("$Built.<init>",), (".rescue",)}
    assert ways == {(".main", ".deoptimized", ".play", ".round", *way, ".spin") for way in expected}

    assert whole.ending_in("Scenes.round", "Scenes.throughNative", "Java_Scenes_throughNative",
                           "native_work")
    for stack in whole.through("Scenes.calledBack"):
        assert stack.frames.index("Scenes.throughNative") + 1 == \
            stack.frames.index("Java_Scenes_throughNative") < \
            stack.frames.index("Scenes.calledBack"), stack
    assert whole.through("Scenes.allocate").where(
        lambda stack: not stack.frames[-1].startswith("Scenes"))

    source = (SOURCES / "java/Scenes.java").read_text().splitlines()
    for name, callee in ("outer", "inner"), ("deoptimized", "play"):
        lines = {sample.frames[sample.names.index(f"Scenes.{name}")].line for sample in samples
                 if {f"Scenes.{name}", "Scenes.spin"} <= set(sample.names)}
        assert {source[line - 1].split("// ")[-1] for line in lines} == {f"calls {callee}"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these stacks are broken on arm64")
@pytest.mark.parametrize("flags", [
    pytest.param(["-Xint"], id="interpreted"),
    pytest.param(["-XX:CompileCommand=exclude,Throws::fail"], id="mixed", marks=thorough),
])
def test_an_exception_that_leaves_an_interpreted_method(ktop, workloads, java, classes, flags):
    workload = workloads.start(java, *QUIET, *flags, "-cp", classes, "Throws")
    stacks = main_thread(as_stacks(record_script(ktop, "java", *G, "-p", workload.pid)))
    leaving = stacks.where(lambda stack: any("handler_for_return_address" in frame
                                             for frame in stack.frames))
    assert leaving
    for stack in leaving:
        assert not stack.mark and "JavaMain" in stack.frames, stack
        way = [frame.removeprefix("Throws") for frame in stack.frames if "Throws" in frame]
        assert way in ([".main", ".rescue"], [".main", ".rescue", ".pass"]), stack


@thorough
def test_a_virtual_thread_shows_its_mounted_frames(ktop, workloads, java, classes):
    if version_of(java) < 21:
        pytest.skip("virtual threads came with JDK 21")
    workload = workloads.start(java, *QUIET, "-XX:-Inline", "-cp", classes, "Virtual")
    stacks = as_stacks(record_script(ktop, "java", *G, "-p", workload.pid))
    assert stacks.ending_in("Virtual.p0_2", "Virtual.spin")
    for stack in stacks.ending_in("Virtual.spin"):
        frames = " ".join(frame for frame in stack.frames if re.search(r"\.(p\d_\d|work)$", frame))
        assert any(frames in f"Virtual.work Virtual.p{p}_0 Virtual.p{p}_1 Virtual.p{p}_2"
                   for p in (0, 1)), stack
        # The outer frames stay on the heap until they are returned to.
        assert "Virtual.work" in stack.frames or stack.mark or "[unknown]" in stack.frames, stack
    assert "truncated-on-heap" in {stack.mark for stack in stacks}


def version_of(java):
    return int(re.search(r"\d+", subprocess.check_output([java, "--version"], text=True))[0])


@thorough
def test_javac_has_complete_stacks(ktop, java, tmp_path):
    home = java.resolve().parents[1]
    if not (home / "lib/src.zip").exists():
        pytest.skip("this JDK comes without its source")
    with zipfile.ZipFile(home / "lib/src.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist()
                                      if name.startswith("java.xml/")])
    files = [path for path in tmp_path.rglob("*.java") if path.name != "module-info.java"]
    (tmp_path / "files").write_text("\n".join(map(str, files)))
    with subprocess.Popen([home / "bin/javac", "-J-XX:+PerfDisableSharedMem", "-nowarn",
                           "--patch-module", f"java.xml={tmp_path}/java.xml",
                           "-d", tmp_path / "out", f"@{tmp_path}/files"]) as javac:
        try:
            stacks = main_thread(ktop.stacks("-e", "cpu-clock", "-F", 999, "--duration", 8,
                                             "--call-graph=dwarf,61440", "-p", javac.pid), "javac")
        finally:
            javac.kill()
    # While the JVM is created, a page of the stack is still untouched, and no dump gets past it.
    stacks = stacks.where(lambda stack: not {"JNI_CreateJavaVM", "_start"} & set(stack.frames))
    complete = stacks.where(lambda stack: not stack.mark and "[unknown]" not in stack.frames)
    assert complete.through("JavaMain").total >= 0.99 * stacks.total > 1000, \
        stacks.where(lambda stack: stack.mark)
