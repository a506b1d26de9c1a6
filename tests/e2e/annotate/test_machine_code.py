"""--sym-annotate lists the very bytes that ran, or says why it cannot."""

import platform
import re
import struct
from pathlib import Path

import pytest

from harness import (FRAME_POINTERS, ROOT, needs_program, needs_root, needs_sampling,
                     needs_whole_system, parse_json)
from harness.binaries import LIBRARY, NO_BUILD_ID, address_of, install, spinner, tool
from names.test_jit import SIZE, Jit, address, append, line, load, move
from names.test_kernel import needs_bpf

pytestmark = [needs_sampling,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="knows x86-64 code")]

# As in tests/workloads/jit.c. The loop is at offsets 4 and 7.
SPINNER = bytes.fromhex("554889e548ffcf75fb5dc3")


def annotations(run):
    return [report["annotation"] for report in parse_json(run.stdout)]


def await_parts(run, holds=lambda part: True):
    """The parts of the first report that has one of the wanted kind, and everything read."""
    def found():
        return [annotation["parts"] for annotation in annotations(run)
                if not annotation["loading"] and any(map(holds, annotation["parts"]))]

    run.until(found, "an annotation").stop()
    return found()[0]


def code_of(part):
    return bytes.fromhex("".join(step["bytes"] for step in part["instructions"]))


def calls_of(part):
    return [step["text"].split()[1] for step in part["instructions"]
            if step["text"].startswith("call")]


def assert_is_from(part, path, symbol):
    start = address_of(path, symbol)
    segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", tool("readelf", "-lW", path))
    offset, = [start - int(linked, 16) + int(at, 16) for at, linked, size in segments
               if 0 <= start - int(linked, 16) < int(size, 16)]
    assert int(part["address"], 16) == start
    assert code_of(part) == path.read_bytes()[offset:offset + part["size"]] != b""


@pytest.mark.parametrize("identity", [(), NO_BUILD_ID], ids=["build id", "inode"])
def test_a_replaced_program_is_read_through_its_process(ktop, workloads, home, identity):
    original = spinner(workloads, "alpha", *identity)
    task = workloads.start(install(original, home / "spinner"))
    install(spinner(workloads, "alpha", "-O0", *identity), home / "spinner")
    task.go()
    part, = await_parts(ktop.watch("-p", task.pid, "--sym-annotate", "alpha"))
    assert_is_from(part, original, "alpha")


@needs_root
def test_a_deleted_library(ktop, workloads, home):
    original = spinner(workloads, "alpha", *LIBRARY)
    task = workloads.start("load_in_turn", install(original, home / "lib.so"))
    task.read_line()
    (home / "lib.so").unlink()
    run = ktop.watch("-p", task.pid, "--sym-annotate", "alpha")
    task.go()
    part, = await_parts(run)
    assert_is_from(part, original, "alpha")


def after_a_first_process(ktop, workloads, home):
    """Names come from a process that ends. Only a second one, still waiting, is annotated."""
    path = install(spinner(workloads, "alpha"), home / "spinner")
    (home / "second").symlink_to(path)
    first, second = workloads.start(path, 300), workloads.start(home / "second")
    run = ktop.watch("-p", f"{first.pid},{second.pid}", "--comms", "second",
                     "--sym-annotate", "alpha")
    first.go()
    first.process.wait()
    seen = len(annotations(run))
    run.until(lambda: len(annotations(run)) > seen + 1, "two more reports")
    return run, second


def test_a_deleted_program_is_read_through_a_later_process(ktop, workloads, home):
    run, second = after_a_first_process(ktop, workloads, home)
    (home / "spinner").unlink()
    second.go()
    part, = await_parts(run)
    assert_is_from(part, spinner(workloads, "alpha"), "alpha")


def test_a_file_that_was_written_to_is_refused_despite_its_build_id(ktop, workloads, home):
    run, second = after_a_first_process(ktop, workloads, home)
    (home / "spinner").touch()
    second.go()
    part, = await_parts(run)
    assert not part["instructions"] and "has changed" in part["notes"][0]


def test_code_that_was_moved_to_anonymous_memory(ktop, workloads):
    task = workloads.start("moved_text", "fixed")
    task.go()
    task.expect("moved")
    part, = await_parts(ktop.watch("-p", task.pid, "--sym-annotate", "moved"))
    assert_is_from(part, workloads.build("moved_text"), "moved")


def test_the_vdso_of_a_32_bit_process(ktop, workloads):
    task = workloads.start(workloads.build("clock_reader", ["-m32"]))
    profile = ktop.sample("-p", task.pid, count=20, where={"dso": "[vdso]"})
    name = max(profile.values("symbol", dso="[vdso]"), key=lambda s: profile.samples(symbol=s))
    part, = await_parts(ktop.watch("-p", task.pid, "--dsos", "[vdso]", "--sym-annotate", name))
    maps = Path(f"/proc/{task.pid}/maps").read_text()
    start = int(re.search(r"^(\w+)-.*vdso", maps, re.M)[1], 16)
    with open(f"/proc/{task.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start + int(part["address"], 16))
        assert code_of(part) == memory.read(part["size"])
    assert not any("%r" in step["text"] for step in part["instructions"])


@needs_whole_system
@pytest.mark.parametrize("splitter", ["objcopy --only-keep-debug {0} {1}",
                                      "eu-strip -o bare -f {1} {0}"], ids=["objcopy", "eu-strip"])
def test_a_recording_takes_code_from_a_copy_but_not_from_a_debug_file(ktop, workloads, home,
                                                                      splitter):
    original = workloads.build("divider")
    path = install(original, home / "divider")
    tool("perf", "record", "-q", "-N", "-e", "cpu-clock", "-o", home / "data", path, 150,
         env=ktop.env)
    path.unlink()
    copy = install(original, home / "symfs" / path.relative_to("/"))

    def parts():
        report, = ktop.profile("--input", home / "data", "--symfs", home / "symfs",
                               "--sym-annotate", "divide").reports
        return report["annotation"]["parts"]

    assert_is_from(parts()[0], original, "divide")
    copy.unlink()
    tool(*splitter.format(original, copy).split(), cwd=home)
    assert all(not part["instructions"] and "only a debug file" in part["notes"][0]
               for part in parts())


@needs_root
@needs_bpf
@pytest.mark.alone
def test_bpf_programs_from_before_and_after_the_start(ktop, workloads):
    task = workloads.start("bpf_filter", "annotated", "annotated")
    task.expect("loaded")
    name, = re.findall(r"bpf_prog_\w+_annotated", Path("/proc/kallsyms").read_text())
    run = ktop.watch("-a", "--sym-annotate", name)
    task.go()
    task.expect("loaded")
    first = len(annotations(run.until(lambda: not annotations(run)[-1]["samples"], "a pause")))
    task.go()
    task.process.wait()
    every = annotations(run.stop())
    for reports in every[:first], every[first:]:
        parts = [part for each in reports for part in each["parts"] if part["instructions"]]
        assert parts, [part["notes"] for each in reports for part in each["parts"]]
        assert sum(step["text"].startswith("imul") for step in parts[0]["instructions"]) == 3000


@pytest.fixture
def jit(ktop, workloads):
    jit = Jit(ktop, workloads.start(workloads.build("jit", FRAME_POINTERS)))
    yield jit
    jit.map.unlink(missing_ok=True)


def body(mark, *more):
    """What the dump says: the loop that really runs, and after it code that tells dumps apart."""
    return (SPINNER + b"\xb8" + struct.pack("<I", mark) + b"".join(more)).ljust(SIZE, b"\x90")


def call(number, source, target):
    """The number-th call that follows the mark in function `source`."""
    end = address(source) + len(SPINNER) + 5 + 5 * (number + 1)
    return b"\xe8" + struct.pack("<i", target - end)


def whole_run(jit):
    report, = jit.end().profile.reports
    return report["annotation"]


def record(jit):
    jit.record("--format=json", "--sym-annotate", "hot")


@pytest.mark.alone
def test_each_generation_at_an_address_has_its_own_code(jit):
    dump = jit.start_dump()
    append(dump, load(1, "hot", body(1)))
    record(jit)
    jit.run(1, "a", 450)
    append(dump, load(1, "hot", body(2)))
    jit.run(1, "b", 150)
    append(dump, load(1, "other", body(3)))
    jit.run(1, "c", 100)
    first, second = sorted(whole_run(jit)["parts"], key=lambda part: -part["samples"])
    assert (code_of(first), code_of(second)) == (body(1), body(2))
    assert first["samples"] > 1.5 * second["samples"] > 0
    for part in first, second:
        assert int(part["address"], 16) == address(1) and part["origin"] == str(dump)
        assert sum(step["samples"] for step in part["instructions"]
                   if step["offset"] in (4, 7)) > 0.9 * part["samples"]


def test_moved_code_is_listed_where_its_bytes_were_made_for(jit):
    dump = jit.start_dump()
    append(dump, load(1, "hot", body(1)) + move(1, 2))
    record(jit)
    jit.run(2, "a", 200)
    part, = whole_run(jit)["parts"]
    assert (int(part["address"], 16), code_of(part)) == (address(1), body(1))
    assert sum(step["samples"] for step in part["instructions"]) == part["samples"] > 0


def test_a_generated_callee_is_named_only_if_it_stayed(jit):
    dump = jit.start_dump()
    targets = [address(2), address(2) + 4, address(1), address(3), address(4)]
    hot = body(1, *(call(i, 1, target) for i, target in enumerate(targets)))
    append(dump, load(2, "earlier") + load(2, "callee") + load(3, "freed") + load(1, "hot", hot) +
           load(3, "successor"))
    record(jit)
    jit.run(1, "a", 200)
    calls = calls_of(whole_run(jit)["parts"][0])
    assert calls[:3] == ["callee", "callee+0x4", "hot"]
    assert [int(text, 16) for text in calls[3:]] == targets[3:]


def test_a_deleted_dump_is_read_while_it_is_followed(jit):
    dump = jit.start_dump()
    append(dump, load(1, "hot", body(1)) + load(2, "warm"))
    record(jit)
    jit.run(2, "a", 300)
    dump.unlink()
    jit.run(1, "b", 200)
    assert code_of(whole_run(jit)["parts"][0]) == body(1)


def test_a_record_without_code_does_not_borrow_the_next_one(jit):
    append(jit.start_dump(), load(1, "hot", b"") + load(2, "next") + load(3, "last"))
    record(jit)
    jit.run(1, "a", 200)
    part, = whole_run(jit)["parts"]
    assert not part["instructions"] and "lacks the code" in part["notes"][0]


def test_a_perf_map_has_no_code(jit):
    append(jit.map, line(1, "hot"))
    record(jit)
    jit.run(1, "a", 200)
    annotation = whole_run(jit)
    assert annotation["samples"] and not annotation["parts"]
    assert "names but no code" in annotation["note"] and "jitdump" in annotation["note"]


def test_node(ktop, children):
    needs_program("node")
    # It buffers its dump, which more code pushes out.
    script = (ROOT / "tests/workloads/hot.js").read_text().replace(
        "outerLoop(Number(process.argv[2]))",
        "for (let i = 0; ; i++) { outerLoop(50); for (let j = 0; j < 500; j++) "
        "new Function(`return ${i}.${j}`)(); }")
    node = children.start(["node", "--perf-prof", "--no-turbo-inlining", "--always-sparkplug",
                           "-e", script], cwd=ktop.home)
    target = ("--runtimes=off", "-p", node.pid)
    run = ktop.watch(*target)

    def optimised():
        return [name for name in run.profile.values("symbol") if "*hotLoop" in name]

    run.until(optimised, "hotLoop").stop()
    parts = await_parts(ktop.watch(*target, "--sym-annotate", optimised()[0]))
    steps = parts[0]["instructions"]
    assert sum(step["samples"] for step in steps) == parts[0]["samples"]
    assert not any("in its middle" in step["text"] for step in steps)
    # It multiplies by 31, as an integer or as a double.
    assert any(re.search(r"\$0x(1f|403f0{12}),", step["text"]) for step in steps)
