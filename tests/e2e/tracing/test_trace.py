"""--trace, against a workload whose order of events is known by construction."""

import json
import os
import re
import struct
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import needs_program, needs_whole_system
from harness.processes import thread_files
from harness.fake_perf_data import ANY_BRANCH, BRANCH_STACK, Synthetic

pytestmark = needs_whole_system

SEEK = "syscalls:sys_enter_lseek"
FAULTS = ("-e", "page-faults", "-c", 1)
SIDES = ("--symbols", "ping,pong")
TURNS = 200


def parse(text):
    return [json.loads(line) for line in text[:text.rfind("\n") + 1].splitlines()]


def trace(ktop, *args, **options):
    return parse(ktop.report("--trace", "--format=json", *args, **options))


def turn_of(text):
    return int(re.search(r"offset\W+(\w+)", text)[1], 0)


def nanoseconds(stamp):
    second = datetime.strptime(stamp[:19], "%Y-%m-%dT%H:%M:%S").replace(tzinfo=timezone.utc)
    return int(second.timestamp()) * 10**9 + int(stamp[20:-1])


def symbol_ranges(program):
    lines = [line.split() for line in subprocess.check_output(["nm", "-S", program]).splitlines()]
    return {line[3].decode(): range(int(line[0], 16), int(line[0], 16) + int(line[1], 16))
            for line in lines if len(line) == 4}


@pytest.fixture
def two_processes(workloads):
    return workloads.build("two_processes")


def test_several_events_come_in_the_order_that_they_happened(ktop, two_processes):
    before = time.time_ns()
    lines = trace(ktop, "-e", f"page-faults/period=1/,{SEEK}", "--", two_processes, TURNS)
    times = [nanoseconds(line["time"]) for line in lines]
    assert times == sorted(times) and before < times[0] and times[-1] < time.time_ns()

    seen = [(line["comm"], turn_of(line["trace"]) if line["event"] == SEEK else line["symbol"])
            for line in lines if line["event"] == SEEK or line["symbol"] in ("ping", "pong")]
    sides = [("two_processes", "ping"), ("partner", "pong")]
    assert seen == [step for turn in range(TURNS)
                    for step in (sides[turn % 2], (sides[turn % 2][0], turn))]


def test_samples_that_wait_for_unwind_tables_keep_their_place_and_get_stacks(ktop, two_processes):
    lines = trace(ktop, *FAULTS, "--call-graph=dwarf", "-m", "8M", "--", two_processes, 40)
    times = [line["time"] for line in lines]
    assert times == sorted(times)
    stacks = [([frame["symbol"] for frame in line["stack"][:3]], line["stack_end"])
              for line in lines if line["symbol"] in ("ping", "pong")]
    assert stacks == [([side, "play", "main"], "complete") for side in ("ping", "pong")] * 20


def test_text_and_tsv_have_the_stack(ktop, two_processes):
    args = ("--trace", *FAULTS, "-g", "--symbols=ping", "--fields=comm,sym")
    assert ktop.report(*args, "--", two_processes, 2).startswith(
        "two_processes   ping\n\tping (two_processes)\n\tplay (two_processes)\n"
        "\tmain (two_processes)\n")
    assert ktop.report(*args, "--format=tsv", "--", two_processes, 2).startswith(
        "comm\tsymbol\tstack\ntwo_processes\tping\tping;play;main;")


def test_fields_come_in_the_order_given_with_addresses_and_paths(ktop, workloads):
    program = workloads.build("two_processes", ("-no-pie",))
    text = ktop.report("--trace", "--format=tsv", *FAULTS, *SIDES,
                       "--fields=elfpath,addr,symbol,event", "--", program, 4)
    heading, *rows = [line.split("\t") for line in text.splitlines()]
    assert heading == ["elfpath", "addr", "symbol", "event"]
    assert [row[2] for row in rows] == ["ping", "pong"] * 2
    for path, address, symbol, event in rows:
        assert (path, event) == (str(program), "page-faults")
        assert int(address, 16) in symbol_ranges(program)[symbol]


def running_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    at = notes.find(struct.pack("III", 4, 20, 3) + b"GNU\0")
    if at < 0:
        pytest.skip("the kernel has no build id")
    return notes[at + 16:at + 36].hex()


def test_the_kernels_path_is_that_of_its_vmlinux_where_there_is_one(ktop, two_processes, home):
    vmlinux = home / "root/boot" / f"vmlinux-{os.uname().release}"
    vmlinux.parent.mkdir(parents=True)
    subprocess.run(["gcc", "-xc", "-", "-nostdlib", "-static", "-e_stext", "-o", vmlinux,
                    f"-Wl,--build-id=0x{running_build_id()}"], input=b"void _stext(void) {}",
                   check=True)

    def paths(*args):
        lines = trace(ktop, *FAULTS, "-U", "--fields=elfpath", *args, "--", two_processes, 2)
        return {line["elfpath"] for line in lines}

    assert paths("--symfs", home / "root") == {str(vmlinux)}
    assert paths("--ignore-vmlinux") == {"[kernel]"}


def test_cpu_samples_are_traced(ktop, workloads):
    run = ktop.start("--trace", "--format=json", "-e", "cpu-clock", "-d", 1000,
                     "-p", workloads.start("split").pid)
    wanted = {"sixty", "thirty", "ten"}
    run.until(lambda: wanted <= {line.get("symbol") for line in parse(run.stdout)},
              "lines of each function, long before the first refresh").stop()


def test_filters_apply(ktop, two_processes):
    lines = trace(ktop, *FAULTS, "--comms=partner", "-K", "--fields=comm,symbol,elfpath",
                  "--", two_processes, 20)
    assert {line["comm"] for line in lines} == {"partner"}
    assert not [line for line in lines if line["elfpath"] == "[kernel]"]
    assert sum(line["symbol"] == "pong" for line in lines) == 10


def test_names_are_escaped(ktop, two_processes):
    name = "=a\tb\n\033\"\\"

    def last(format):
        return ktop.report("--trace", *FAULTS, "--symbols=pong", "--fields=comm",
                           f"--format={format}", "--", two_processes, 2, name).splitlines()[-1]

    assert last("text") == '=a\\x09b\\x0a\\x1b"\\'
    assert last("tsv") == '\\x3da\\x09b\\x0a\\x1b"\\\\'
    assert json.loads(last("json")) == {"comm": name}


def test_a_task_leaves_the_cpu_between_its_turns(ktop, two_processes):
    lines = trace(ktop, "-e", SEEK, "--switch-events", "--", two_processes, TURNS,
                  under=["taskset", "-c", min(os.sched_getaffinity(0))])
    tids = {line["tid"] for line in lines}
    assert len(tids) == 2
    for tid in tids:
        steps = "".join("T" if line["event"] == SEEK else line["trace"][0]
                        for line in lines if line["tid"] == tid)
        assert re.fullmatch(rf"i?(oi)*(T(oi)+){{{TURNS // 2 - 1}}}T(oi)*o?", steps)


def test_a_data_address_is_named(ktop, two_processes):
    lines = trace(ktop, *FAULTS, "--mem", *SIDES, "--", two_processes, 4)
    assert len(lines) == 4
    assert re.fullmatch(r"daddr=0x\w+000 symbol_daddr=\S+ dso_daddr=\[anon\]",
                        *{line["trace"] for line in lines})


def test_a_branch_has_the_fields_on_each_side(ktop, workloads, home):
    program = workloads.build("two_processes", ("-no-pie",))
    file = Synthetic(program, BRANCH_STACK, ANY_BRANCH)
    play, ping, pong = file.at["play"] + 1, file.at["ping"], file.at["pong"]
    file.sample(pong, branches=[(play, pong, 1), (play, ping, 2)])
    args = ("--input", file.write(home / "perf.data"), "-b", "--fields=addr,symbol,trace")

    assert ktop.report("--trace", *args).splitlines() == [
        f"{play:#x} play => {ping:#x} ping mispredict=N",
        f"{play:#x} play => {pong:#x} pong mispredict=Y"]
    assert ktop.report("--trace", "--format=tsv", *args).splitlines()[1] == (
        f"{play:#x} => {ping:#x}\tplay => ping\tmispredict=N")
    assert trace(ktop, *args, "--fields=elfpath")[0]["to"]["elfpath"] == str(program)


@pytest.mark.parametrize("format", ["json", "tsv", "text"])
def test_what_a_stalled_reader_misses_is_told_in_its_place(ktop, workloads, format):
    count = 150_000
    workload = workloads.start("two_processes", -count)
    run = ktop.start("--trace", f"--format={format}", "--fields=trace", "-e", SEEK, "--history=1M",
                     "-p", workload.pid, "-v", stdout=subprocess.PIPE)
    run.until(lambda: "ktop-collector\n" in thread_files(run.pid, "comm").values(), "sampling")
    workload.go()
    workload.expect("done")
    workload.go()
    run.until(lambda: "ktop-collector\n" not in thread_files(run.pid, "comm").values(), "the end")
    lines = run.process.stdout.read().decode().splitlines()[format == "tsv":]
    run.wait()

    shown = lost = 0
    for line in lines:
        if loss := re.search(r'\[lost (\d+) events|"lost":(\d+)', line):
            lost += int(loss[1] or loss[2])
        else:
            assert shown <= turn_of(line)
            shown += 1
    assert lost and shown + lost == count
    assert f"lost {lost};" in run.stderr


def test_a_recording_reads_as_perf_script_has_it(ktop, two_processes, home):
    needs_program("perf")

    def perf(*args):
        # perf would mount tracefs for the whole machine.
        return subprocess.run(["unshare", "-m", "perf", *map(str, args)], env=ktop.env, cwd=home,
                              check=True, stdin=subprocess.DEVNULL, capture_output=True).stdout

    perf("record", "--sample-cpu", "--switch-events", "-e", f"page-faults/period=1/u,{SEEK}",
         "--no-buildid-cache", "-o", "perf.data", "--", two_processes, TURNS)
    theirs = []
    for line in perf("script", "--ns", "--show-switch-events",
                     "-F", "comm,tid,cpu,time,event,ip").decode().splitlines():
        comm, tid, cpu, stamp, rest = re.match(r"\s*(\S+) +(\d+) \[(\d+)\] +([\d.]+): +(.*)",
                                               line).groups()
        what = rest.split()[1].lower() if "SWITCH" in rest else "0x" + rest.split()[-1]
        theirs.append((int(stamp.replace(".", "")), comm, int(tid), int(cpu), what))

    lines = trace(ktop, "--input", home / "perf.data", "--switch-events", "--fields=+addr")
    boot = nanoseconds(lines[0]["time"]) - theirs[0][0]
    assert [(nanoseconds(line["time"]) - boot, line["comm"], line["tid"], line["cpu"],
             line.get("addr") or line["trace"].split()[0]) for line in lines] == theirs
    assert [turn_of(line["trace"]) for line in lines if line["event"] == SEEK] == [*range(TURNS)]


@pytest.mark.parametrize("args, message", [
    (["--format=folded"], "--trace prints text, json or tsv"),
    (["--format=html"], "--trace prints text, json or tsv"),
    (["--fields=time,elfpth"], "did you mean elfpath?"),
])
def test_a_mistake_is_refused_before_the_command_starts(ktop, home, args, message):
    assert message in ktop.run("--trace", *args, "--", "touch", "ran", status=2).stderr
    assert not (home / "ran").exists()
