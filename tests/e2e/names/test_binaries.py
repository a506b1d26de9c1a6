"""Names in what different linkers, loaders and languages make."""

import random
import re
import struct

import pytest

from harness import FRAME_POINTERS, NO_FRAME_POINTERS, needs_program, needs_sampling
from harness.binaries import address_of, hottest, spinner, tool

pytestmark = needs_sampling

LINKERS = ["bfd", "gold", "lld", "mold"]


def linker_flag(linker):
    needs_program(f"ld.{linker}")
    return f"-fuse-ld={linker}"


def until_all(ktop, task, names, *args, count=10):
    run = ktop.watch("-p", task.pid, *args)
    for name in names:
        run.until_samples(count, symbol=name)
    return run.stop().profile


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static"])
@pytest.mark.parametrize("linker", LINKERS)
def test_linkers(ktop, workloads, linker, kind):
    program = spinner(workloads, "alpha", linker_flag(linker), kind)
    assert hottest(ktop, workloads.start(program)) == "alpha"


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_several_code_segments(ktop, workloads, linker):
    program = workloads.build("far_code",
                              [linker_flag(linker), "-Wl,--section-start=.far=0x800000"])
    assert len(re.findall(r"LOAD.* R E ", tool("readelf", "-lW", program))) > 1
    profile = until_all(ktop, workloads.start(program), ["near", "far"], count=40)
    assert profile.share("near", dso="far_code") + profile.share("far", dso="far_code") > 95


@pytest.mark.parametrize("linker, flags", [
    *((linker, "") for linker in LINKERS),
    ("bfd", "-fcf-protection -Wl,-z,ibtplt"),
    ("bfd", "-Wl,-z,now -no-pie"),
    ("lld", "-fcf-protection -Wl,-z,force-ibt"),
    ("bfd", "-m32"),
    ("bfd", "-m32 -no-pie -fno-pie"),
    ("lld", "-m32"),
])
def test_plt_stubs(ktop, workloads, linker, flags):
    program = workloads.build("stubs", [linker_flag(linker), *flags.split()])
    for function in "toascii", "ffs":
        task = workloads.start(program, function)
        profile = until_all(ktop, task, {f"{function}@plt"})
        task.process.kill()
        assert profile.values("symbol", dso="stubs") <= {f"{function}@plt", "main"}


@pytest.mark.parametrize("bits", [64, 32])
def test_vdso(ktop, workloads, bits):
    task = workloads.start(workloads.build("clock_reader", [f"-m{bits}"]))
    profile = ktop.sample("-p", task.pid, count=20, where={"dso": "[vdso]"})
    assert profile.values("symbol", dso="[vdso]") & {"time", "clock_gettime", "clock_gettime64"}


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_32_bit_stacks(ktop, workloads, method):
    program = workloads.build("chain", [*FRAME_POINTERS, "-m32"])
    stacks = ktop.stacks("--call-graph", method, "--", program, 200)
    assert stacks.ending_in("main", "outer", "middle", "inner").total > 0.8 * stacks.total


def test_aliases_and_sizeless_symbols(ktop, workloads):
    program = workloads.build("symbol_aliases")
    # The loop of `sizeless` is 6 bytes long.
    names = {"known", "sizeless", f"symbol_aliases+{address_of(program, 'sizeless') + 6:#x}"}
    profile = until_all(ktop, workloads.start(program), names)
    assert profile.values("symbol", dso="symbol_aliases") <= names | {"main", "clock_gettime@plt"}


def test_stripped_code_groups_by_function(ktop, workloads, home):
    program = workloads.build("split")
    tool("objcopy", "--strip-all", program, home / "bare")
    profile = ktop.profile("--", home / "bare", 500)
    for name, share in ("sixty", 60), ("thirty", 30), ("ten", 10):
        assert profile.share(f"bare+{address_of(program, name):#x}", dso="bare") == \
            pytest.approx(share, abs=8)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("style", ["mremap", "mremap-first", "fixed", "altered"])
def test_text_in_anonymous_memory(ktop, workloads, style, when):
    task = workloads.start("moved_text", style)
    run = ktop.watch("-p", task.pid) if when == "after" else None
    task.go()
    task.expect("moved")
    profile = (run or ktop.watch("-p", task.pid)).until_samples(100).stop().profile
    if style == "altered":
        assert not profile.samples(symbol="moved")
    else:
        assert profile.share("moved") > 80
        assert profile.values("dso", symbol="moved") == {"moved_text"}


def test_stacks_through_moved_text(ktop, workloads):
    task = workloads.start(workloads.build("moved_text", [*NO_FRAME_POINTERS, "-no-pie"]), "fixed")
    task.go()
    task.expect("moved")
    stacks = ktop.stacks("--call-graph", "dwarf", "-p", task.pid, "-d", 0.3, "--iterations", 1)
    assert stacks.ending_in("main", "moved").total > 0.8 * stacks.total


def test_overloads_stay_apart(ktop, workloads):
    names = {"shapes::draw(int)", "shapes::draw(char const*)", "shapes::erase"}
    profile = until_all(ktop, workloads.start("overloads"), names)
    assert sum(profile.share(name, dso="overloads") for name in names) > 95


@pytest.mark.parametrize("flags, prefix, name", [
    ([], "_ZN", "crab::shore::Crab::walk"),
    (["-Csymbol-mangling-version=v0"], "_R", "<crab::shore::Crab>::walk"),
], ids=["legacy", "v0"])
def test_rust(ktop, workloads, flags, prefix, name):
    program = workloads.build_rust("crab", flags)
    if not re.search(rf" {prefix}\S*4Crab4walk", tool("nm", program)):
        pytest.skip("this rustc no longer mangles that way")
    profile = ktop.sample("-p", workloads.start(program).pid, count=40)
    assert profile.share(name, dso="crab") > 95


@pytest.mark.parametrize("mode, link", [
    ("exe", "-linkmode=internal"),
    ("pie", "-linkmode=internal"),
    ("exe", "-linkmode=external"),
    ("pie", "-linkmode=external"),
    ("pie", "-linkmode=external -extldflags=-fuse-ld=lld"),
])
def test_stripped_go(ktop, workloads, mode, link):
    program = workloads.build_go("go_spinner", [f"-buildmode={mode}", f"-ldflags=-s -w {link}"])
    assert ".symtab" not in tool("readelf", "-SW", program)
    names = ["main.(*burrow).dig", "main.gnaw"]
    profile = until_all(ktop, workloads.start(program), names, count=20)
    assert sum(profile.share(name, dso="go_spinner") for name in names) > 90


def test_a_damaged_go_table(ktop, workloads, home):
    """The damage is in a copy that only ktop reads: the section is pointed at appended bytes."""
    program = workloads.build_go("go_spinner",
                                 ["-buildmode=exe", "-ldflags=-s -w -linkmode=internal"])
    data = bytearray(program.read_bytes())
    index, offset, size = re.search(r"\[ ?(\d+)\] \.gopclntab +\w+ +\w+ (\w+) (\w+)",
                                    tool("readelf", "-SW", program)).groups()
    table = data[int(offset, 16):][:int(size, 16)]
    table[64::5] = random.Random(1).randbytes(len(table[64::5]))
    headers, = struct.unpack_from("Q", data, 0x28)
    struct.pack_into("Q", data, headers + 64 * int(index) + 0x18, len(data))
    (home / "go_spinner").write_bytes(data + table)
    (home / "go_spinner").chmod(0o755)
    task = workloads.start(home / "go_spinner")
    assert ktop.sample("-p", task.pid, count=40).share("[unknown]", dso="go_spinner") > 90
