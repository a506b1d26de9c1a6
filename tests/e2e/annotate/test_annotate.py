"""--sym-annotate: which instructions had the samples, and which source lines stand between them."""

import os
import platform
import re
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import (FRAME_POINTERS, needs_program, needs_root, needs_sampling, needs_whole_system,
                     parse_json)
from harness.binaries import address_of, build_id_path, install, spinner, split, tool

pytestmark = [needs_sampling,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="knows x86-64 code")]

SECRET = "what only root may read"
LINES = 20  # more than divide() has


def watch(ktop, workload, symbol, *args):
    """The first live report that has parts, and everything read."""
    def found():
        return [report["annotation"] for report in parse_json(run.stdout)
                if report["annotation"]["parts"] and not report["annotation"]["loading"]]

    run = ktop.watch("-p", workload.pid, "--sym-annotate", symbol, *args)
    run.until(found, f"samples in {symbol}").stop()
    return found()[0]


def whole_run(ktop, symbol, *args):
    report, = ktop.profile("-d", 100, "--sym-annotate", symbol, *args).reports
    return report["annotation"]


def only_part(annotation):
    part, = annotation["parts"]
    assert sum(step["samples"] for step in part["instructions"]) == annotation["samples"]
    return part


def texts(part):
    return [" ".join(step["text"].split()) for step in part["instructions"]]


def sources(part):
    return {step["source"] for step in part["instructions"] if "source" in step}


def by_objdump(path, part):
    """The bytes of each of the part's instructions, by address."""
    start = int(part["address"], 16)
    text = tool("objdump", "-dwz", f"--start-address={start}",
                f"--stop-address={start + part['size']}", path)
    return {f"0x{address}": code.strip()
            for address, code in re.findall(r"^ *(\w+):\t([^\t]+)\t", text, re.M)}


def by_ktop(part):
    return {step["address"]: step["bytes"] for step in part["instructions"]}


def divider(workloads, source=None, *flags):
    return workloads.build("divider", [*FRAME_POINTERS, *flags,
                                       *([f'-DSOURCE="{source}"'] if source else [])])


def test_the_division_is_hot(ktop, workloads):
    program = divider(workloads)
    annotation = whole_run(ktop, "divide", "--", program, 300)
    part = only_part(annotation)
    assert by_ktop(part) == by_objdump(program, part)
    assert int(part["address"], 16) == address_of(program, "divide")

    at, = (i for i, text in enumerate(texts(part)) if text.startswith("div %r"))
    # The interrupt comes when the slow instruction is over.
    division = part["instructions"][at:at + 2]
    assert sum(step["samples"] for step in division) > 0.5 * annotation["samples"] > 50
    lines = Path(division[0]["file"]).read_text().splitlines()
    assert "value / " in lines[division[0]["line"] - 1]


def test_the_text_report(ktop, workloads):
    workload = workloads.start(divider(workloads))
    run = ktop.start("--batch", "-d", 0.1, "-n", "-M", "intel", "--asm-raw", "-p", workload.pid,
                     "--sym-annotate", "divide")
    run.until(lambda: "value / " in run.stdout, "the source line").stop()
    for pattern in (r"^divide: \d+ samples, [\d.]+% of all$", r"^ +Self +Samples$",
                    r"^100.00% +\d+  divide  divider  0x\w+, \d+ bytes  /",
                    r"^ +divider.c:\d+  value = ", r" [\da-f]+:  4. f7 f. +div +r\w+$",
                    r"^ +[\d.]+% +\d+ +[\da-f]+:  ", r"divider.c:\d+  if \(!value\)$",
                    r"workload.h:\d+ in say  puts\(line\);$"):
        assert re.search(pattern, run.stdout, re.M), pattern


@needs_whole_system
def test_counts_agree_with_perf_annotate(ktop, workloads, home):
    needs_program("perf")
    data = home / "perf.data"
    tool("perf", "record", "-q", "-e", "cpu-clock", "-F", 4000, "-o", data,
         workloads.build("self_caller"), 300, env=ktop.env)
    text = tool("perf", "annotate", "-i", data, "--stdio", "-n", "descend", env=ktop.env,
                stdin=subprocess.DEVNULL)
    theirs = {f"0x{address}": int(count)
              for count, address in re.findall(r"^ +(\d+) +: +([\da-f]+): +[a-z]", text, re.M)}
    part = only_part(whole_run(ktop, "descend", "--input", data))
    assert {step["address"]: step["samples"] for step in part["instructions"]} == theirs
    assert sum(map(bool, theirs.values())) >= 3


@pytest.mark.parametrize("flags, call", [([], r"call puts@plt"),
                                         (["-fno-plt"], r"call \*0x\w+\(%rip\) # puts@got"),
                                         (["-m32"], r"call puts@plt")], ids=["plt", "got", "i386"])
def test_calls_are_named(ktop, workloads, flags, call):
    program = divider(workloads, None, *flags)
    part = only_part(watch(ktop, workloads.start(program), "main", "--call-graph=fp"))
    assert by_ktop(part) == by_objdump(program, part)
    assert any(re.fullmatch(call, text) for text in texts(part)), texts(part)
    heaviest = max(part["instructions"], key=lambda step: step["total"])
    assert heaviest["text"].split() == ["call", "divide"] or "-m32" in flags


def test_a_recursion_counts_each_stack_once(ktop, workloads):
    annotation = whole_run(ktop, "descend", "-g", "--", workloads.build("self_caller"), 200)
    part = only_part(annotation)
    call = part["instructions"][texts(part).index("call descend")]
    assert 0.7 * part["total"] < call["total"] <= part["total"] == annotation["total"]


def test_two_builds_with_one_name_are_counted_apart(ktop, workloads):
    programs = [divider(workloads), divider(workloads, None, "-O1")]
    annotation = whole_run(ktop, "divide", "--", "sh", "-c",
                           f"{programs[0]} 300; {programs[1]} 100")
    assert [part["origin"] for part in annotation["parts"]] == list(map(str, programs))
    for part, program, share in zip(annotation["parts"], programs, (0.75, 0.25)):
        assert by_ktop(part) == by_objdump(program, part)
        assert sum(step["samples"] for step in part["instructions"]) == part["samples"]
        assert part["period"] / annotation["period"] == pytest.approx(share, abs=0.1)


def test_a_cold_half_is_a_part_of_its_own(ktop, workloads):
    annotation = whole_run(ktop, "split", "--", workloads.build("hot_and_cold"), 200)
    parts = {part["function"]: part for part in annotation["parts"]}
    assert set(parts) == {"split", "split.cold"}
    assert sum(part["samples"] for part in parts.values()) == annotation["samples"]
    assert any(re.fullmatch(r"j\w+ split.cold", text) for text in texts(parts["split"]))


def test_an_inlined_function_has_only_its_own_samples(ktop, workloads):
    annotation = whole_run(ktop, "step", "--inline", "--", workloads.build("hot_and_cold"), 300)
    assert {part["function"] for part in annotation["parts"]} == {"first_host", "second_host"}
    hits = Counter()
    for part in annotation["parts"]:
        for step in part["instructions"]:
            hits[step.get("inlined")] += step["samples"]
    assert +hits == {"step": annotation["samples"]}


def test_the_vdso(ktop, workloads):
    workload = workloads.start("clock_reader")
    symbol, = ktop.sample("-p", workload.pid, count=5,
                          where={"dso": "[vdso]"}).values("symbol", dso="[vdso]")
    part = only_part(watch(ktop, workload, symbol, "--dsos", "[vdso]"))
    assert "ret" in texts(part) and not any("(bad)" in text for text in texts(part))


@needs_whole_system
def test_the_avx512_code_of_glibc(ktop, workloads):
    symbol = "__memmove_avx512_unaligned_erms"
    libc = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    debug = Path("/") / build_id_path(libc)
    if not debug.exists():
        pytest.skip("needs libc6-dbg")
    workload = workloads.start("libc_memcpy", address_of(debug, symbol))
    name, = {name for name in ktop.sample("-p", workload.pid, "-g", count=50).values("symbol")
             if "avx512" in name}
    part = only_part(watch(ktop, workload, name, "-g", "--no-source"))
    assert by_ktop(part) == by_objdump(libc, part)
    assert "vmovdqu64 (%rsi),%zmm16" in texts(part) or "vmovups (%rsi),%zmm16" in texts(part)
    assert not any("(bad)" in text for text in texts(part))


def test_a_stripped_binary_gets_lines_from_its_debug_file(ktop, workloads, home):
    program = split(divider(workloads), home / "divider", home / "divider.debug", link=True)
    part = only_part(watch(ktop, workloads.start(program), "divide"))
    assert any("value / " in line for line in sources(part))


def test_a_relative_path_is_looked_for_under_symfs(ktop, workloads, home):
    program = divider(workloads, "lib/source.c", f"-fdebug-prefix-map={Path.cwd()}=.")
    (home / "lib").mkdir()
    write(home / "lib/source.c", "unpacked")
    workload = workloads.start(program)
    assert "not found" in notes_on(only_part(watch(ktop, workload, "divide")), "lib/source.c")
    assert "unpacked" in sources(only_part(watch(ktop, workload, "divide", "--symfs", home)))


def test_without_dwarf_the_cure_is_told(ktop, workloads):
    workload = workloads.start(spinner(workloads, "alpha", "-g0"))
    workload.go()
    part = only_part(watch(ktop, workload, "alpha"))
    assert part["notes"] == ["No source: no DWARF was found; build with -g, or install the debug "
                             "package."]


@needs_root
def test_a_container_has_its_own_binary_and_source(ktop, workloads, home):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs namespaces")
    folder = home / "mount"
    install(spinner(workloads, "divide"), folder / "divider")
    (folder / "source.c").write_text("the host's\n" * LINES)
    program = divider(workloads, folder / "source.c")
    script = (f"mount -t tmpfs none {folder}; yes inside | head -{LINES} > {folder}/source.c;"
              f'cp {program} {folder}; exec "$@"')
    workload = workloads.start(folder / "divider",
                               under=["unshare", "--mount", "sh", "-ec", script, "sh"])
    part = only_part(watch(ktop, workload, "divide"))
    assert by_ktop(part) == by_objdump(program, part)
    assert "inside" in sources(part) and "the host's" not in sources(part)


@pytest.fixture
def source(public_folder):
    """The file that a divider claims to come from. One path, so that one build serves."""
    folder = public_folder / "claimed"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    (folder / "source.c").unlink(missing_ok=True)
    return folder / "source.c"


def write(path, text, mode=0o644):
    path.write_text(f"{text}\n" * LINES)
    path.chmod(mode)
    os.utime(path, (0, 0))
    return path


def notes_on(part, path):
    return "".join(note for note in part["notes"] if str(path) in note)


def test_a_newer_source_is_flagged(ktop, workloads, source):
    workload = workloads.start(divider(workloads, source))
    write(source, "as \x1b built")
    part = only_part(watch(ktop, workload, "divide"))
    assert "as \x1b built" in sources(part) and not notes_on(part, source)
    source.touch()
    assert "newer than the binary" in notes_on(only_part(watch(ktop, workload, "divide")), source)


@pytest.mark.parametrize("guard", ["mode", "folder", "symlink", "author", "capabilities"])
def test_a_file_that_the_owner_may_not_read_stays_hidden(ktop, workloads, home, source, stranger,
                                                         guard):
    program, options = divider(workloads, source), {"user": stranger}
    if guard == "symlink":
        source.symlink_to(write(home / "secret", SECRET, 0o600))
    else:
        write(source, SECRET, 0o644 if guard == "folder" else 0o640)
    if guard == "folder":
        source.parent.chmod(0o700)
    if guard == "author":
        program, options = install(program, home / "divider"), {}
        os.chown(program, stranger.pw_uid, stranger.pw_gid)
    if guard == "capabilities":
        needs_program("setpriv")
        os.chown(source, stranger.pw_uid, stranger.pw_gid)
        options = {"under": ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]}
    part = only_part(watch(ktop, workloads.start(program, **options), "divide"))
    assert SECRET not in sources(part)
    assert "may not read it" in notes_on(part, source)


def test_the_owner_s_private_file_is_shown_while_the_process_lives(ktop, workloads, source,
                                                                   stranger):
    os.chown(write(source, "private", 0o600), stranger.pw_uid, stranger.pw_gid)
    program = divider(workloads, source)
    workload = workloads.start(program, user=stranger)
    assert "private" in sources(only_part(watch(ktop, workload, "divide")))

    part = only_part(whole_run(ktop, "divide", "--", program, 30))
    assert "private" not in sources(part) and "the process has gone" in notes_on(part, source)


@pytest.mark.parametrize("kind", ["fifo", "large", "proc"])
def test_only_ordinary_files_are_read(ktop, workloads, source, kind):
    if kind == "fifo":
        os.mkfifo(source)
    elif kind == "large":
        os.truncate(write(source, SECRET), (16 << 20) + 1)
    else:
        source.symlink_to("/proc/version")
    part = only_part(watch(ktop, workloads.start(divider(workloads, source)), "divide"))
    assert "not an ordinary file" in notes_on(part, source)
    assert not any("source" in step for step in part["instructions"]
                   if step.get("file") == str(source))


def test_a_binary_that_has_changed_is_not_listed(ktop, workloads, home):
    program = install(divider(workloads), home / "divider")
    annotation = whole_run(ktop, "divide", "--", "sh", "-c",
                           f"{program} 400; cp {divider(workloads, None, '-O1')} {program}")
    for part in annotation["parts"]:
        if part["instructions"]:
            assert by_ktop(part) == by_objdump(divider(workloads), part)
        else:
            assert "is gone or has changed" in part["notes"][0]
    assert sum(part["samples"] for part in annotation["parts"]) > 0


def test_mistakes_are_told(ktop):
    run = ktop.run("--batch", "--sym-annotate", "nowhere", "--", "true")
    assert "no sample fell in nowhere" in run.stderr
    run = ktop.run("--format=folded", "--sym-annotate", "main", "--", "true", status=2)
    assert "only --format=text or json" in run.stderr


def test_a_jitdump_gives_the_code(ktop, workloads, home):
    """The loop of tests/workloads/jit.c's function 1, and a byte that is no instruction."""
    code = bytes.fromhex("55 4889e5 48ffcf 75fb 5d c3 06")
    workload = workloads.start("jit")
    dump = home / f"jit-{workload.pid}.dump"
    body = struct.pack("<II4Q", 0, 0, 0x10000100, 0x10000100, len(code), 0) + b"generated\0" + code
    dump.write_bytes(struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 0, time.monotonic_ns(), 0) +
                     struct.pack("<IIQ", 0, 16 + len(body), time.monotonic_ns()) + body)
    workload.process.stdin.write(f"map {dump}\nrun 1 60000 spinning\n".encode())
    workload.expect("done")
    part = only_part(watch(ktop, workload, "generated"))
    assert texts(part) == ["push %rbp", "mov %rsp,%rbp", "dec %rdi", "jne 4", "pop %rbp", "ret",
                           "(bad) 0x06"]
    assert sum(step["samples"] for step in part["instructions"][2:5]) >= 0.9 * part["samples"]


def test_code_that_is_misread_says_so(ktop, workloads):
    part = only_part(whole_run(ktop, "overlap_insn", "--", workloads.build("overlap_insn"), 100))
    hottest = max(part["instructions"], key=lambda step: step["samples"])
    assert "sampled in its middle" in hottest["text"]
