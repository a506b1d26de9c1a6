"""From a `perf.data` to a report, beside `perf report` and samply."""

import contextlib
import json
import shutil
import subprocess
import time
from statistics import median

import loads
from common import KTOP, RATE, ROUNDS, STACKS, row, table
from loads import BUILD
from measure import cpu_to_finish

SAMPLY_OUTPUT = BUILD / "samply.json"
ONE_ROUND_ABOVE = 2  # seconds


@contextlib.contextmanager
def compiles(count):
    """Two at a time, as make runs them."""
    names = BUILD / "compiles.txt"
    names.write_text("compile\n" * count)
    yield ["--", "xargs", "-a", names, "-P", "2", "-I", "{}", *loads.COMPILE]


@contextlib.contextmanager
def watching(start, seconds):
    with start() as load:
        yield [*load.target, "sleep", str(seconds)]


def recording(name, flags, target):
    """It is kept for the next run."""
    data = BUILD / f"{name.replace(', ', '-').replace(' ', '-')}.data"
    if not data.exists():
        with target as arguments:
            subprocess.run(["perf", "record", "-q", "-N", "-m", "4M", "-F", str(RATE), *flags,
                            "-o", data.with_suffix(".new"), *arguments], check=True)
        data.with_suffix(".new").rename(data)
    return data


def wall_and_cpu(argv):
    runs = []
    while len(runs) < ROUNDS and not (runs and runs[0][0] > ONE_ROUND_ABOVE):
        start = time.monotonic()
        cpu = cpu_to_finish(argv)
        runs.append((time.monotonic() - start, cpu))
    return [median(times) for times in zip(*runs)]


def samply_found_samples():
    return any(thread["samples"]["length"]
               for thread in json.loads(SAMPLY_OUTPUT.read_text())["threads"])


def file_case(name, flags, target, with_libunwind=False):
    data = recording(name, flags, target)
    report = subprocess.run([KTOP, "--input", data, "--format=json"], capture_output=True).stdout
    samples = json.loads(report)["samples"]
    wall, cpu = wall_and_cpu([KTOP, "--input", data, "-E", 0])

    def cell(times):
        return f"{times[0]:.2f} / {times[1]:.2f} ({times[0] / wall:.1f}x / {times[1] / cpu:.1f}x)"

    libunwind, samply = "", "absent"
    if with_libunwind:
        libunwind = cell(wall_and_cpu([KTOP, "--input", data, "-E", 0, "--unwinder=libunwind"]))
    perf = wall_and_cpu(["perf", "report", "--stdio", "--no-inline", "-i", data])
    if shutil.which("samply"):
        times = wall_and_cpu(["samply", "import", "--save-only", "-o", SAMPLY_OUTPUT, data])
        samply = cell(times) if samply_found_samples() else "finds no samples"
    row(name, str(samples), f"{wall:.2f} / {cpu:.2f}", libunwind, cell(perf), samply)
    return f"file: {name}", 1e6 * cpu / samples, 1e6 * perf[1] / samples


def files():
    table("A perf.data to a report: seconds of wall / CPU time", "Load", "Samples", "ktop",
          "--unwinder=libunwind", "perf report", "samply import")
    dwarf = STACKS["dwarf"]
    bars = [file_case("redis, dwarf", dwarf, watching(loads.redis, 20), True),
            file_case("maze, dwarf", dwarf, watching(loads.maze, 5), True),
            file_case("compile, dwarf", dwarf, compiles(1), True)]
    file_case("10 compiles, dwarf", dwarf, compiles(10))
    file_case("compile, dwarf, compressed", [*dwarf, "-z"], compiles(1))
    file_case("compile, fp", STACKS["fp"], compiles(1))
    file_case("compile, flat", STACKS["flat"], compiles(1))
    return bars
