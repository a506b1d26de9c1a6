"""Inputs of any size, to see that ten times as much costs about ten times as much.

Each function makes one in a folder, and returns the arguments that have ktop read it.
"""

import gzip
import os
import random
import resource
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import KTOP, row, table
from harness.elf_patching import Elf
from harness.fake_perf_data import Synthetic
from harness.pprof import write_pprof
from measure import ENVIRONMENT

TESTS = Path(__file__).resolve().parents[2]
MEMORY_CAP, SECONDS_CAP = 2 << 30, 60


def build(folder, name):
    subprocess.run(["gcc", "-O1", "-g", "-no-pie", "-D_GNU_SOURCE", TESTS / f"workloads/{name}.c",
                    "-o", folder / name], check=True)
    return folder / name


def recording(folder, change=None, fill=None):
    """One sample in a program that has been changed."""
    program = build(folder, "spinner")
    made = Synthetic(program, 0)
    if change:
        elf = Elf(program)
        change(elf)
        elf.write(program)
    if fill:
        fill(made)
    made.sample(made.at["alpha"])
    return ["--input", made.write(folder / "perf.data")]


def symbols(folder, count):
    def change(elf):
        strings, text = elf.read(".strtab"), (elf.headers[".text"] - elf.table) // 64
        start, = struct.unpack_from("<Q", elf.data, elf.headers[".text"] + 16)
        elf.set(".text", size=count)
        elf.replace(".strtab", strings + b"".join(b"_Z9f%08dv\0" % i for i in range(count)))
        elf.replace(".symtab", elf.read(".symtab") + b"".join(
            struct.pack("<IBxHQQ", len(strings) + 14 * i, 0x12, text, start + i * 7919 % count, 1)
            for i in range(count)))
    return recording(folder, change)


def dwarf_units(folder, count):
    def change(elf):
        elf.replace(".debug_abbrev", bytes([1, 0x11, 0, 0x11, 1, 0x12, 0x0b, 0, 0, 0]))
        elf.replace(".debug_info", b"".join(
            struct.pack("<IHIBBQB", 17, 4, 0, 8, 1, 0x400000 + count - i, 1) for i in range(count)))
    return [*recording(folder, change), "--inline"]


def mappings(folder, count):
    """From the top down, as the kernel hands them out."""
    def fill(made):
        for start in range(1 << 46, (1 << 46) - 8192 * count, -8192):
            made.map(start, start + 4096, "/nowhere", code=True)
    return recording(folder, fill=fill)


def shuffled_mappings(folder, count):
    def fill(made):
        for slot in random.Random(1).sample(range(count), count):
            start = (1 << 46) + 8192 * slot
            made.map(start, start + 4096, "/nowhere", code=True)
    return recording(folder, fill=fill)


def threads(folder, count):
    def fill(made):
        for tid in range(100000, 100000 + count):
            made.sample(made.at["alpha"])
            record = made._records[-1]
            made._records[-1] = record[:20] + struct.pack("I", tid) + record[24:]
    return [*recording(folder, fill=fill), "--sort=tid"]


def jit_map_lines(folder, count):
    (folder / "map").write_text("".join(f"{0x20000000 + 64 * (i * 7919 % count):x} 40 code{i}\n"
                                        for i in range(count)))
    script = (f"cp {folder}/map /tmp/perf-$$.map; echo $$ > {folder}/pid; "
              f"exec {build(folder, 'jit')} < {folder}/orders")
    (folder / "orders").write_text("run 1 500 jit\n")
    return ["-F", 50, "--", "sh", "-c", script]


def config_lines(folder, count):
    (folder / "config").write_text("[top]\n" + "children=no\n" * count)
    return recording(folder)


def folded_stacks(folder, count):
    with gzip.open(folder / "folded", "wt", 1) as file:
        file.writelines(f"main;a{i % 1000};b{i} 1\n" for i in range(count))
    return ["--input", folder / "folded"]


def pprof_samples(folder, count):
    return ["--input", write_pprof(folder / "profile.pb.gz", (
        ((f"b{i}", f"a{i % 1000}", "main"), (1, 1000), {}) for i in range(count)))]


# With the smaller size.
INPUTS = {symbols: 50000, dwarf_units: 20000, mappings: 6000, shuffled_mappings: 6000,
          threads: 10000, jit_map_lines: 25000, config_lines: 8000, folded_stacks: 20000,
          pprof_samples: 5000}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))


def cost(make, count):
    """The CPU seconds of ktop alone, without its command."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config").touch()
        argv = [KTOP, "--batch", "-o", os.devnull, *map(str, make(folder, count))]
        with subprocess.Popen(argv, env={**ENVIRONMENT, "PERF_CONFIG": folder / "config"},
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                              preexec_fn=cap) as process:
            said = process.stderr.read()
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            seconds = time.clock_gettime(~process.pid << 3 | 2)
        if (folder / "pid").exists():
            os.unlink(f"/tmp/perf-{int((folder / 'pid').read_text())}.map")
        if process.returncode:
            sys.exit(f"{make.__name__}: {said.decode()}")
        return seconds


def scale():
    table("Ten times the input: ktop's CPU in ms", "Input", "N", "10", "N", "10 N")
    for make, count in INPUTS.items():
        row(make.__name__.replace("_", " "), f"{count:,}",
            *(f"{1e3 * cost(make, size):.0f}" for size in (10, count, 10 * count)))
