"""What is read of HotSpot: the names of methods, and which inlined ones are shown."""

import json
import re
import shutil
import subprocess

import pytest

from harness import needs_root, needs_sampling
from harness.interpreters import as_stacks, interpreters, record_script, thorough
from harness.java import JDK, QUIET, compile_java
from harness.scenes import script_stacks
from harness.workloads import SOURCES

pytestmark = [needs_sampling, needs_root]

ALL_SCOPES = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"
INLINED = ("-Xbatch", "-XX:+UseSerialGC", "-XX:CompileCommand=dontinline,Names::called",
           "-XX:CompileCommand=dontinline,Names::inlined", "Names", "inlined")


@pytest.fixture(params=interpreters("java"))
def java(request):
    return request.param.path


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Names")


def test_names_are_as_short_as_tells_methods_apart(ktop, workloads, java, classes):
    workload = workloads.start(java, *QUIET, "-XX:-Inline", "-cp", classes, "Names", "kinds")
    samples = record_script(ktop, "java", "-g", "-p", workload.pid, count=1000)
    ways = {stack.frames[2:-1] for stack in script_stacks(samples, "[java]").ending_in("Names.spin")
            if not stack.mark and "[unknown]" not in stack.frames}
    assert ways == {
        ("Names.add(int)",), ("Names.add(String[], long[][])",), ("Names.when(java.util.Date)",),
        ("Names.when(java.sql.Date)",), ("Names.\xe9t\xe9\U0001d400",),
        ("Names$$Lambda.getAsInt", "Names.lambda$kinds$0"), ("Names$Box.get", "Names$Box.get")}


def test_time_between_scopes_goes_to_no_inlined_method(ktop, workloads, java, classes):
    workload = workloads.start(java, *QUIET, "-cp", classes, *INLINED)
    run = ktop.watch("-p", workload.pid, "--record", "night")
    profile = run.until_samples(300, symbol="Names.inlined").stop().profile
    assert profile.samples(symbol="Names.rare") <= 0.02 * profile.samples(dso="[java]")
    assert "-XX:+DebugNonSafepoints" in run.stderr
    assert "-XX:+DebugNonSafepoints" in ktop.run("--input", "night").stderr


def test_the_advised_flag_shows_inlined_methods(ktop, workloads, java, classes):
    workload = workloads.start(java, *QUIET, *ALL_SCOPES, "-cp", classes, *INLINED)
    samples = record_script(ktop, "java", "-g", "-p", workload.pid)
    stacks = as_stacks(samples).through("Names.inlined")
    major, minor = (stacks.through(f"Names.{name}").total for name in ("major", "minor"))
    assert major > 2 * minor > 0.3 * stacks.total and major + minor > 0.95 * stacks.total

    source = (SOURCES / "java/Names.java").read_text().splitlines()
    lines = [sample.frames[0].line for sample in samples if sample.names[0] == "Names.major"]
    assert source[max(set(lines), key=lines.count) - 1].endswith("// major")


@thorough
def test_flight_recorder_agrees(ktop, workloads, java, classes):
    recording = ktop.home / "run.jfr"
    # The JVM announces the recording on its standard output.
    workload = workloads.start(java, *QUIET, *ALL_SCOPES,
                               f"-XX:StartFlightRecording=settings=profile,filename={recording}",
                               "-cp", classes, *INLINED,
                               under=("bash", "-c", 'exec "$@" > >(grep --line-buffered ^ready)',
                                      "bash"))
    ours = as_stacks(record_script(ktop, "java", "-g", "-p", workload.pid, count=25000))
    workload.process.terminate()
    workload.process.wait()
    printed = subprocess.check_output([java.resolve().parent / "jfr", "print", "--json", "--events",
                                       "jdk.ExecutionSample", recording])
    theirs = [event["values"]["stackTrace"]["frames"][0]["method"]["name"]
              for event in json.loads(printed)["recording"]["events"]]
    both = theirs.count("major") + theirs.count("minor")
    assert ours.through("Names.major").total / ours.through("Names.inlined").total == \
        pytest.approx(theirs.count("major") / both, abs=0.12)


@thorough
def test_an_unknown_version_is_told_and_not_read(ktop, workloads, classes, home):
    copy = home / "jdk"
    subprocess.run(["cp", "-rs", JDK.resolve(), copy], check=True)
    for name in "bin/java", "lib/libjli.so", "lib/server/libjvm.so":
        (copy / name).unlink()
        shutil.copy(JDK / name, copy / name)
    library = copy / "lib/server/libjvm.so"
    library.write_bytes(re.sub(rb" JRE \(\d\d", b" JRE (99", library.read_bytes()))
    workload = workloads.start(copy / "bin/java", *QUIET, "-cp", classes, "Names", "kinds")
    run = ktop.watch("-g", "-p", workload.pid).until_samples(500).stop()
    assert run.profile.rows(dso="[java]") == []
    assert "HotSpot 11 to 25" in run.stderr
