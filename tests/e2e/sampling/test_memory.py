"""--mem names the data that page faults touch, and reads levels from a synthetic recording."""

import subprocess
from pathlib import Path

import pytest

from harness import needs_program, needs_sampling, needs_whole_system
from harness.fake_perf_data import ADDR, DATA_SRC, WEIGHT, Synthetic, perf_script

PAGES = 32
FAULTS = ("-e", "page-faults", "-c", 1, "--mem")
TOUCHED = {
    "touch_zeros": ("zeros", "page_toucher"),
    "touch_filled": ("filled", "page_toucher"),
    "touch_in_child": ("zeros", "page_toucher"),
    "touch_heap": ("[heap]", "[heap]"),
    "touch_stack": ("[stack]", "[stack]"),
    "touch_file": ("table.db", "table.db"),
    "touch_reused": ("[anon]", "[anon]"),
    "touch_library": ("library_zeros", "plugin.so"),
    "touch_unloaded": ("[anon]", "[anon]"),
}


@pytest.fixture
def arguments(workloads, home):
    library = workloads.build("page_toucher", ("-DLIBRARY", "-shared", "-fPIC"))
    (home / "plugin.so").write_bytes(library.read_bytes())
    (home / "table.db").write_bytes(bytes(PAGES * 4096))
    return home / "plugin.so", home / "table.db"


def assert_all_named(profile):
    for function, (variable, dso) in TOUCHED.items():
        # Its own code may fault too.
        rows = {(row["symbol_daddr"], row["dso_daddr"]): row["samples"]
                for row in profile.rows(symbol=function) if row["symbol_daddr"] != "page_toucher"}
        assert rows == {(variable, dso): PAGES}, function


@needs_sampling
@pytest.mark.parametrize("flags", [("-pie", "-fPIE"), ("-no-pie",), ("-fuse-ld=lld",),
                                   ("-fuse-ld=mold",)], ids=lambda flags: flags[0])
def test_a_command_has_all_its_data_named(ktop, workloads, arguments, flags):
    if "=" in flags[0]:
        needs_program("ld." + flags[0].split("=")[1])
    assert_all_named(ktop.profile(*FAULTS, "--", workloads.build("page_toucher", flags), *arguments,
                                  stdin=subprocess.DEVNULL))


@needs_sampling
def test_the_first_brk_is_the_heap(ktop, workloads):
    profile = ktop.profile(*FAULTS, "--", workloads.build("page_toucher", ("-pie", "-fPIE")))
    assert profile.samples(symbol="touch_heap", dso_daddr="[heap]") == PAGES


@needs_sampling
def test_memory_that_moved_without_a_record_is_found(ktop, workloads):
    mover = workloads.start("page_toucher", "move")
    run = ktop.watch("-p", mover.pid, *FAULTS)
    mover.go()
    run.until_samples(PAGES, symbol="touch_moved")
    assert run.stop().profile.values("dso_daddr", symbol="touch_moved") == {"[anon]"}


@needs_whole_system
@pytest.mark.parametrize("target", ["command", "pid"])
def test_memory_is_not_named_after_what_lay_there_before(ktop, workloads, arguments, target):
    if "sys_enter_mremap" not in ktop.run("--list", "syscalls:*", status=None).stdout:
        pytest.skip("needs the syscalls tracepoints")
    program, table = workloads.build("remapper"), arguments[1]
    profile = ktop.follow(workloads.start(program, table), *FAULTS) if target == "pid" else \
        ktop.profile(*FAULTS, "--", program, table, stdin=subprocess.DEVNULL)
    for function, region in {"touch_file": "table.db", "touch_moved": "[anon]",
                             "touch_grown": "[anon]", "touch_moved_file": "table.db",
                             "touch_heap": "[heap]", "touch_stack": "[stack]"}.items():
        assert profile.samples(symbol=function, dso_daddr=region) == PAGES, function


@needs_sampling
def test_without_privilege_proc_tells_of_a_move(ktop, workloads, arguments, stranger):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("needs perf_event_paranoid of 2 or less")
    mover = workloads.start("remapper", arguments[1], "wait", user=stranger)
    run = ktop.watch("-p", mover.pid, *FAULTS, user=stranger)
    mover.go()
    run.until_samples(PAGES, symbol="touch_grown", dso_daddr="[anon]")
    assert "mremap" in run.stop().stderr


@needs_sampling
def test_a_process_from_before_has_too(ktop, workloads, arguments):
    assert_all_named(ktop.follow(workloads.start("page_toucher", *arguments), *FAULTS))


@needs_sampling
def test_a_recording_has_too(ktop, workloads, arguments, home):
    needs_program("perf")
    subprocess.run(["perf", "record", "-q", "-d", "-e", "page-faults", "-c", "1", "--",
                    workloads.build("page_toucher"), *arguments], env=ktop.env, cwd=home,
                   check=True,
                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    assert_all_named(ktop.profile("--input", home / "perf.data", "--mem"))
    assert ktop.profile("--input", home / "perf.data").samples(symbol="touch_heap") == PAGES


def test_levels_and_latencies(ktop, workloads, home):
    hit, miss, l1, l3, remote_ram = (bit << 5 for bit in (0x2, 0x4, 0x8, 0x40, 0x100))
    file = Synthetic(workloads.build("page_toucher", ("-no-pie",)), ADDR | WEIGHT | DATA_SRC)
    samples = [
        (file.at["filled"] + 8, hit | l1, 4, ("filled", "L1 hit", "4")),
        (file.at["zeros"] + 9000, miss | l3, 90, ("zeros", "L3 miss", "90")),
        (file.at["zeros"], hit | 2 << 33, 14, ("zeros", "L2 hit", "14")),
        (0x7000000, hit | remote_ram, 300, ("[unknown]", "remote RAM hit", "300")),
        (0xffff888000001000, 1 << 5, 0, ("[kernel]", "[none]", "[none]")),
        (0, 0, 0, ("[none]", "[none]", "[none]")),
    ]
    for address, source, latency, _ in samples:
        file.sample(file.at["main"], address=address, source=source, latency=latency)
    data = file.write(home / "perf.data")
    keys = "symbol_daddr", "mem", "local_weight"
    profile = ktop.profile("--input", data, "--mem", "--sort", ",".join(keys))
    assert {tuple(str(row[key]) for key in keys) for row in profile.rows()} == \
        {sample[3] for sample in samples}
    lines = perf_script(ktop, data, "addr,data_src,weight").splitlines()
    for line, (address, _, latency, (_, level, _)) in zip(lines[:2], samples):
        assert line.split()[0] == f"{address:x}" and level in line and str(latency) in line.split()


def test_a_recording_without_addresses_says_so(ktop, workloads, home):
    file = Synthetic(workloads.build("page_toucher", ("-no-pie",)), 0)
    file.sample(file.at["main"])
    run = ktop.run("--input", file.write(home / "perf.data"), "--mem", status=1)
    assert "record with -d" in run.stderr
