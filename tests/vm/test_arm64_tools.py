"""Annotation, probes and tracepoints on arm64: in a guest, and the decoder against objdump."""

import re
import shlex
import shutil
from collections import Counter

import pytest

from arm64_guest import CLANG, GCC, SIGNING_CPU, SYSROOT, Arm64Guest, cross_make
from guest import ROOT, output

CALLS = 60
WORKLOADS = ROOT / "tests/workloads"
SOURCE = (WORKLOADS / "probed.c").read_text().splitlines()
STORED = next(number for number, line in enumerate(SOURCE, 1) if "line: stored" in line)
COMPILERS = {"clang": CLANG, "gcc": GCC}
BUILDS = [(compiler, level) for compiler in COMPILERS for level in ("-O0", "-O2")]
SIGNED = "-mbranch-protection=standard"

# For each probe, the values that it must see, each as often as the others.
PROBED = {
    "handle name:string delta flag req->wide req->next->inner.cells[1][2] level motto:string":
        [f"name={name} delta=-3 flag=1 wide=1234 cells_1_2=-12 level=-5 motto=onward"
         for name in ("odd", "even")],
    "handle%return $retval": [f"retval={-n}" for n in range(3)],
    f"probed.c:{STORED} doubled": [f"doubled={2 * n}" for n in range(3)],
    "many a b f g h raw=%x1:u8": ["a=1 b=2 f=6 g=7 h=-8 raw=2"],
    "split pair.first pair.second": ["first=10 second=20"],
    "count_down rounds": ["rounds=4"],
    "escape taken": ["taken=77"],
    "escape%return level": ["level=-5"],
}
SPECIAL = {
    "crowded a h i j": ["a=1 h=8 i=-9 j=10"],
    "oddities rounds=%x0:u8": ["rounds=1"],
    "oddities+32 rounds=%x0:u8": ["rounds=1"],
    "oddities%return $retval:x64": ["retval=0x1400000114000001"],
}
REFUSED = {2: "middle of an instruction", 16: "cannot safely", 20: "cannot safely",
           56: "cannot safely", 76: "cannot safely"}


def binutil(name):
    return shutil.which(f"aarch64-linux-gnu-{name}") or pytest.skip("needs binutils for arm64")


def within_reach(specs, compiler, level):
    """The DWARF of clang -O2 has no place for three of the values."""
    lost = r" (flag|i|pair.second|second)\b\S*"

    def cut(text):
        return re.sub(lost, "", text) if compiler + level == "clang-O2" else text
    return {cut(spec): [cut(each) for each in values] for spec, values in specs.items()}


def probing(run, program, specs):
    flags = [word for spec in specs for word in ("--probe", spec)]
    return [run, "-x", f"/bin/{program}", *flags, "-s", "trace", "--", program]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    guest = Arm64Guest(tmp_path_factory.mktemp("arm64_tools"))
    runs = []
    for compiler, level in BUILDS:
        for source, specs in ("probed.c", PROBED), ("special_insns_arm64.c", SPECIAL):
            program = f"{re.split('[_.]', source)[0]}-{compiler}{level}"
            guest.compile(source, level, SIGNED, name=program, compiler=COMPILERS[compiler])
            runs.append(probing(program, program, within_reach(specs, compiler, level)))
    runs += [probing(f"refused{at}", program, [f"oddities+{at}"]) for at in REFUSED]
    guest.add_module("md4")
    modules, = guest.root.glob("lib/modules/*")
    (modules / "modules.dep").write_text("kernel/crypto/md4.ko:\n")
    guest.compile("kernel_hash.c")
    watched = guest.compile("watchpoint.c", "-no-pie")
    symbols = {line.split()[-1]: line.split()[0] for line in output("nm", watched).splitlines()}
    output(*CLANG, "--target=armv7-linux-gnueabihf", "-nostdlib", "-static",
           WORKLOADS / "getpid_arm32.s", "-o", guest.root / "bin/getpid_arm32")
    clock, calls = ("-e", "cpu-clock", "-F", "200"), ("-e", "raw_syscalls:sys_enter", "-s", "id")
    runs += [
        ["loop", *clock, "--sym-annotate", "oddities", "-M", "intel", "--", program, "1000"],
        ["vdso", *clock, "--sym-annotate", "__kernel_clock_gettime", "--", program, "1500", "vdso"],
        ["kernel", *clock, "--sym-annotate", "__arch_clear_user", "--",
         "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000"],
        ["calls", *calls, "--", program],
        ["old_calls", *calls, "--", "getpid_arm32"],
        probing("old_probe", "getpid_arm32", ["_start"]),
        ["watch", "-e", f"mem:0x{symbols['watched']}/8:w,mem:0x{symbols['watched']}/8:r,"
         f"mem:0x{symbols['main']}:x", "-s", "symbol", "--", "watchpoint"],
    ]
    guest.add("runs", "".join(f"whole {shlex.join(run)}\n" for run in runs).encode())
    return guest.run("arm64_tools.sh", cpu=SIGNING_CPU)


def seen(results, run):
    """For each event in turn, how often it had each set of values."""
    events = {}
    for report in results.reports(run):
        counts = events.setdefault(report["event"], Counter())
        for row in report["rows"]:
            values = " ".join(re.findall(r"\w+=\S+", row["trace"])).replace('"', "")
            counts[values] += row["samples"]
    return list(events.values())


def texts(part):
    return [" ".join(each["text"].split()) for each in part["instructions"]]


@pytest.mark.parametrize("compiler, level", BUILDS)
@pytest.mark.parametrize("program, specs", [("probed", PROBED), ("special", SPECIAL)])
def test_uprobes_give_exact_counts_and_values(tools, program, specs, compiler, level):
    specs = within_reach(specs, compiler, level)
    assert seen(tools, f"{program}-{compiler}{level}") == [
        {values: CALLS / len(all_values) for values in all_values} for all_values in specs.values()]


@pytest.mark.parametrize("offset", REFUSED)
def test_harmful_uprobes_are_refused(tools, offset):
    assert tools.text(f"refused{offset}.status") == "2\n"
    assert REFUSED[offset] in tools.text(f"refused{offset}.log")


def test_kprobes_need_only_a_symbol(tools):
    returns, starts, binds = seen(tools, "kprobes")
    assert sum(returns.values()) == 3 and sum(starts.values()) >= 3 and binds == {"size=88": 3}
    assert tools.text("kprobe_inside.status") == "2\n"
    assert not tools.text("kprobes.left") and not tools.text("kprobe_inside.left")


def test_annotation_finds_the_loop_and_names_the_calls(tools):
    part = tools.part("loop")
    assert sum(each["samples"] for each in part["instructions"][8:10]) > 0.9 * part["samples"]
    listed = [re.sub(r"(x4, |#)0x[0-9a-f]+", r"\1N", text) for text in texts(part)]
    assert listed[:4] == ["paciasp", "stp x29, x30, [sp, #-0x10]!", "tbz x0, #N, 10",
                          ".word 0x2518e3e0"]
    assert listed[9:14] == ["cbnz x0, 20", "adrp x4, N", "ldr x4, [x4, #N] # getpid@got",
                            "blr x4 # getpid@got", "bl getppid@plt"]
    assert listed[14] == "ldr x0, .+0x10 # oddities+0x48"
    assert listed[16:] == ["autiasp", "ret", ".word 0x14000001", ".word 0x14000001"]


@pytest.mark.parametrize("run, origin, text", [
    ("vdso", "vdso", "mrs x"), ("kernel", "/proc/kcore", "sttr xzr"),
    ("module", "/proc/kcore", "ror w"), ("module_caller", "/proc/kcore", "bl md4_transform"),
    ("module_file", "md4.ko", "bl memcpy")])
def test_code_that_no_program_has_is_annotated(tools, run, origin, text):
    part = tools.part(run)
    assert origin in part["origin"]
    assert any(each.startswith(text) for each in texts(part)), texts(part)
    assert sum(each["samples"] for each in part["instructions"]) == part["samples"] > 0


def test_system_calls_have_arm64s_names(tools):
    counts = tools.samples("calls", "id")
    assert counts["getpid"] == counts["getppid"] == CALLS and counts["mmap"] > 0


def test_a_32_bit_task_gets_no_wrong_name_and_no_dead_probe(tools):
    assert tools.samples("old_calls", "id") == {"20": 1, "1": 1}
    assert "another architecture" in tools.text("old_probe.log")


def test_breakpoints_count_exactly(tools):
    assert tools.samples("watch", "symbol") == {"writer": 300, "reader": 200, "main": 1}


def plainly(mnemonic, operands):
    """Takes out what differs only in spelling."""
    operands = re.sub(r"-?\b(0x[0-9a-f]+|[1-9]\d*)\b", lambda number: str(int(number[0], 0)),
                      re.sub(r"\s*//.*", "", operands))
    return {"b.hs": "b.cs", "b.lo": "b.cc"}.get(mnemonic, mnemonic), operands.replace("#", "")


def test_all_of_libc_reads_as_objdump_has_it(tmp_path):
    cross_make("ktop")
    output("make", "BUILD=build/test", "build/test/tests/vm/arm64_listing", cwd=ROOT)
    code = tmp_path / "code"
    output(binutil("objcopy"), "-Obinary", "-j.text",
           SYSROOT / "lib/aarch64-linux-gnu/libc.so.6", code)
    theirs = re.findall(r"^ *\w+:\t\w{8} \t(\S+)\t?(.*)",
                        output(binutil("objdump"), "-Dz", "-bbinary", "-maarch64", code), re.M)
    ours = output(ROOT / "build/test/tests/vm/arm64_listing", code).splitlines()
    flows = {1: r"b|b\...|br|[ct]bn?z", 2: "blr?", 3: "ret"}
    verdicts = Counter()
    assert len(ours) == len(theirs) > 200_000
    for line, their in zip(ours, theirs):
        flow, reference, target, clobbers, mnemonic, operands = line.split("\t")
        their = plainly(*their)
        if reference != "0":
            operands = re.sub(r"\.[-+].*", "", operands) + f"0x{target}"
            assert plainly(mnemonic, operands) == their
        if mnemonic != ".word":
            assert int(flow) == next((n for n in flows if re.fullmatch(flows[n], their[0])), 0)
        written = re.match(r"[wx](\d+)\b", their[1])
        if written and not re.match("st|cm[pn]|ccm|tst|[ct]bn?z|br|ret|swp|ldadd", their[0]):
            assert int(clobbers, 16) >> int(written[1]) & 1, their
        verdicts["unknown" if mnemonic == ".word" else plainly(mnemonic, operands) == their] += 1
    print(verdicts)
    assert verdicts["unknown"] < len(ours) / 500 and verdicts[True] > 0.99 * len(ours)
