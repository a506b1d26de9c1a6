"""What needs modules, KASLR or a sysctl. Each fixture is one guest, and the tests read its runs."""

import os
import platform
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from guest import ROOT, Guest, Kernel, output

# The command that each algorithm runs as, its module, and the functions that do its work.
HASHES = {
    "blake2b-256": ("blake2b_generic", "blake2b_"),
    "md4": ("md4", "md4_"),
    "rmd160": ("rmd160", "rmd160_"),
    "wp512": ("wp512", "wp512_"),
    "streebog256": ("streebog_generic", "streebog_"),
    "blake2b-512": ("blake2b_generic", "blake2b_"),
}
BUILT_IN = {"comm": "sha256-generic", "dso": "[kernel]"}


def new_guest(tmp_path_factory, *suites):
    if platform.machine() != "x86_64":
        pytest.skip("the guest runs this machine's binaries, and is x86-64")
    for program in "qemu-system-x86_64", "busybox", "cpio", "apt-get", "xz", "zstd":
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    return Guest(Kernel(*suites), Path(os.environ.get("KTOP", ROOT / "build/test/ktop")),
                 tmp_path_factory.mktemp("guest"))


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    guest = new_guest(tmp_path_factory)
    earlier = guest.run("first_boot.sh").text("kallsyms")
    guest.add("kallsyms", re.sub(r" (sha256\w+)$", r" \1_saved", earlier, flags=re.M).encode())
    results = guest.run("quick.sh")
    results.moved = results.text("stext") not in earlier
    return results


@pytest.fixture(scope="module")
def debug(tmp_path_factory):
    if not os.environ.get("KTOP_TEST_VMLINUX"):
        pytest.skip("needs the kernel's debug package: run `make test-vm`")
    guest = new_guest(tmp_path_factory)
    vmlinux, module = guest.kernel.debug_files()
    guest.add_program(shutil.which("perf"))
    guest.add(f"usr/lib/debug/boot/{vmlinux.name}", vmlinux.read_bytes())
    guest.add(f"usr/lib/debug/lib/modules/{guest.kernel.release}/kernel/md4.ko",
              module.read_bytes())
    wrong = guest.root / "vmlinux-wrong"
    output("objcopy", "--strip-debug", vmlinux, wrong)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", output("readelf", "-n", wrong))[1])
    wrong.write_bytes(wrong.read_bytes().replace(build_id, build_id[::-1]))
    results = guest.run("vmlinux.sh", megabytes=3072)
    shutil.rmtree(guest.folder)
    return results


def hottest(counts):
    """A slow guest makes reports before the names are there."""
    return next(name for name, _ in counts.most_common() if name != "[kernel]")


def strangers(results, run, comm):
    """The modules of other algorithms that this one's samples were given to."""
    others = {f"[{module}]" for module, _ in HASHES.values()} - {f"[{HASHES[comm][0]}]"}
    return others & set(results.samples(run, "dso", comm=comm))


@pytest.mark.parametrize("comm", HASHES)
def test_a_module_has_its_own_name_and_functions(quick, comm):
    module, functions = HASHES[comm]
    symbols = quick.samples("modules", "symbol", comm=comm, dso=f"[{module}]")
    assert re.match(functions, hottest(symbols))
    assert not strangers(quick, "modules", comm)


def test_those_modules_took_turns_at_an_address(quick):
    addresses = dict(line.split() for line in quick.text("addresses").splitlines())
    assert len(set(addresses.values())) < len(addresses)


def test_modules_that_change_quickly_never_get_each_others_names(quick):
    for comm in "md4", "rmd160":
        assert quick.samples("churn", "dso", comm=comm)
        assert not strangers(quick, "churn", comm)


@pytest.mark.parametrize("file",
                         ["md4.ko.xz", "rmd160.ko.zst", "wp512.ko.gz", "blake2b_generic.ko"])
def test_a_new_module_is_named_from_its_file(quick, file):
    assert re.search(f"come from .*/{file}$", quick.text("modules.log"), re.M)


def test_only_a_file_of_another_build_costs_a_reading_of_kallsyms(quick):
    assert "streebog" not in quick.text("modules.log")
    assert quick.text("modules.log").count("kallsyms again") == 1


def test_the_idle_loop_is_left_out(quick):
    first = int(quick.text("idle_from"))
    symbols = quick.samples("other_boot", "symbol", first)
    seconds = sum(report["seconds"] for report in quick.reports("other_boot")[first:])
    assert not [name for name in symbols if re.search("safe_halt|default_idle|do_idle", name)]
    assert seconds > 1.5 and quick.samples("other_boot", "comm", first)["swapper"] < 50 * seconds


def test_kallsyms_of_another_boot_is_corrected(quick):
    if not quick.moved:
        pytest.skip("KASLR chose the same place twice")
    name = hottest(quick.samples("modules", "symbol", **BUILT_IN))
    assert name.startswith("sha256")
    assert hottest(quick.samples("other_boot", "symbol", **BUILT_IN)) == f"{name}_saved"


def test_a_foreign_elf_file_is_refused_as_vmlinux(quick):
    assert re.search("not using vmlinux .* another build", quick.text("other_boot.log"))


def test_kptr_restrict_gives_one_row(quick):
    for comm in "md4", "sha256-generic":
        assert set(quick.samples("hidden", "symbol", comm=comm, dso="[kernel]")) == {"[kernel]"}
    assert "[md4]" not in quick.samples("hidden", "dso")
    assert "another boot" in quick.text("hidden.log")


def listed_address(results, name):
    return int(re.search(rf"^(\w+) [tTwW] {name}\b", results.text("kallsyms"), re.M)[1], 16)


def branches_out(part):
    """The named targets of calls and jumps, by the offset of the instruction."""
    return {step["offset"]: match[1] for step in part["instructions"]
            if (match := re.fullmatch(r"(?:call|jmp)\w* +([a-z_][\w.]*_\w+|mem\w+)", step["text"]))}


def assert_sound(results, part):
    """It lies where kallsyms says, and each sample is on the start of an instruction."""
    steps = part["instructions"]
    assert listed_address(results, part["function"]) == int(part["address"], 16)
    assert sum(step["samples"] for step in steps) == part["samples"] > 0
    assert not [step for step in steps if "in its middle" in step["text"]]


def assert_alike(memory, file):
    """But for the few instructions that the kernel patches."""
    ran, stored = ({(step["offset"], step["bytes"]) for step in part["instructions"]}
                   for part in (memory, file))
    assert len(ran & stored) > 0.9 * len(ran) and ran != stored
    assert memory["origin"] == "/proc/kcore" and "patches" in " ".join(file["notes"])


@pytest.mark.parametrize("run", ["core_kcore", "module_kcore"])
def test_kcore_gives_the_code_and_the_names_of_its_callees(quick, run):
    part = quick.part(run)
    assert part["origin"] == "/proc/kcore"
    assert_sound(quick, part)
    steps = {step["offset"]: step for step in part["instructions"]}
    assert branches_out(part)
    for offset, name in branches_out(part).items():
        code = bytes.fromhex(steps[offset]["bytes"])
        target = (int(steps[offset]["address"], 16) + len(code) +
                  int.from_bytes(code[1:], "little", signed=True))
        assert target == listed_address(quick, name)


def test_without_kcore_a_module_comes_from_its_file(quick):
    memory, file = quick.part("module_kcore"), quick.part("module_file")
    assert file["origin"].endswith("/blake2b_generic.ko")
    assert_sound(quick, file)
    assert_alike(memory, file)
    ran, stored = branches_out(memory), branches_out(file)
    assert "__fentry__" in stored.values() and "__fentry__" not in ran.values()
    calls = {offset: name for offset, name in ran.items() if "return_thunk" not in name}
    assert calls and calls.items() <= stored.items()


def test_no_code_comes_from_a_file_of_another_build(quick):
    part = quick.part("module_foreign")
    assert not part["instructions"]
    assert "/proc/kcore is missing or masked" in part["notes"][0] and "no .ko" in part["notes"][0]


@pytest.mark.parametrize("run, origin", [("core_found", "/usr/lib/debug/boot/vmlinux-"),
                                         ("core_given", "/vmlinux-right")])
def test_without_kcore_the_core_comes_from_vmlinux(debug, run, origin):
    memory, file = debug.part("core_kcore"), debug.part(run)
    assert file["origin"].startswith(origin)
    assert_sound(debug, file)
    assert_alike(memory, file)
    calls = {offset: name for offset, name in branches_out(memory).items() if "thunk" not in name}
    assert calls and calls.items() <= branches_out(file).items()


def test_lines_from_vmlinux_fit_the_moved_code(debug):
    hot = max(debug.part("core_found")["instructions"], key=lambda step: step["samples"])
    assert re.search(r"sha256\.c|bitops\.h|swab\.h|unaligned\.h", hot["file"])


@pytest.mark.parametrize("run, cause", [("core_wrong", "no vmlinux of this build"),
                                        ("core_ignored", "--ignore-vmlinux")])
def test_no_code_comes_from_a_vmlinux_that_is_wrong_or_unwanted(debug, run, cause):
    part = debug.part(run)
    assert not part["instructions"] and cause in part["notes"][0]


@pytest.mark.parametrize("run, origin", [("recorded_kcore", "/proc/kcore"),
                                         ("recorded_vmlinux", "/vmlinux-right"),
                                         ("recorded_module", "/blake2b_generic.ko")])
def test_a_recording_gets_the_code_of_its_kernel(debug, run, origin):
    part = debug.part(run)
    assert part["origin"].endswith(origin)
    assert_sound(debug, part)
    assert "__stack_chk_fail" in branches_out(part).values()


def test_vmlinux_and_kallsyms_agree(debug):
    assert "not using" not in debug.text("given.log")
    for comm in "sha256-generic", "zeroes":
        listed, read = (debug.samples(run, "symbol", comm=comm, dso="[kernel]")
                        for run in ("kallsyms", "given"))
        assert hottest(listed) == hottest(read)
        assert {name for name, count in listed.items() if count >= 15} <= set(read)
    known = {line.split()[2] for line in debug.text("kallsyms").splitlines()}
    names = {name.split(" #")[0] for name in debug.samples("given", "symbol", dso="[kernel]")}
    assert names - {"[kernel]"} <= known


def test_vmlinux_is_found_for_source_lines_and_only_then(debug):
    assert "vmlinux" in debug.text("source.log")
    assert "vmlinux" not in debug.text("unasked.log")
    files = debug.samples("source", "srcfile", **BUILT_IN)
    assert any(name.endswith("sha256.c") for name in files)


def test_a_vmlinux_of_another_build_is_refused(debug):
    assert "another build" in debug.text("wrong.log")
    assert hottest(debug.samples("wrong", "symbol", **BUILT_IN)).startswith("sha256")


def probed(results, run, key):
    """How often each probe had each value. It must have left nothing behind."""
    counts = Counter()
    for report in results.reports(run):
        for row in report["rows"]:
            counts[report["event"], re.sub(r'^\(.*?\) |"', "", row[key])] += row["samples"]
    assert not results.text(f"{run}.left")
    return counts


def test_kprobes_need_only_a_symbol(quick):
    counts = probed(quick, "kprobes", "symbol")
    assert counts["probe:__x64_sys_bind", "__x64_sys_bind"] == 3
    assert counts["probe:md4_init", "md4_init"] >= 3
    assert sum(count for (event, _), count in counts.items() if "return" in event) == 3
    assert quick.text("kprobe_inside.status") == "2\n" and not quick.text("kprobe_inside.left")


def test_a_kernel_function_is_timed_within_its_system_call(quick):
    function, syscall = ([row for report in quick.reports("latency") for row in report["rows"]
                          if report["event"] == f"latency:{event}"]
                         for event in ("__x64_sys_bind", "syscall"))
    assert sum(row["calls"] for row in function) == sum(row["calls"] for row in syscall) == 3
    assert 0 < sum(row["total_ns"] for row in function) < sum(row["total_ns"] for row in syscall)
    assert not quick.text("latency.left")


def test_kprobes_read_variables_of_the_moved_kernel_and_of_a_module(debug):
    counts = probed(debug, "variables", "trace")
    assert counts.pop(("probe:md4_init", "cra_name=md4 digestsize=16")) >= 3
    assert counts == {("probe:__sys_bind", "addrlen=88 sysname=Linux"): 3,
                      ("probe:__sys_bind__return", "retval=0"): 3}


def test_block_io_is_waited_for_by_tasks_younger_than_the_switch(quick):
    rows = [row for report in quick.reports("delays") for row in report["rows"]]
    readers = [row for row in rows if row["comm"] == "dd" and row["disk_read_bytes"]]
    assert sum(row["disk_read_bytes"] for row in readers) == 50 * 4096
    assert sum(row["io_wait_ns"] for row in readers) > 0
    assert {row["swap_wait_ns"] for row in readers} == {0}
    assert {row["io_wait_ns"] for row in rows if row["pid"] == 1 or row["comm"] == "init"
            if row["resident_bytes"]} == {None}
    assert "restart tasks older than" in quick.text("delays.log")
