"""What needs DWARF: annotation, --inline and setting probes, beside perf."""

import re
import shutil
import subprocess
from statistics import median

import large_program
import loads
from common import KTOP, RATE, ROUNDS, STACKS, row, table
from loads import BUILD, QUIET
from timed_run import timed_run

PATIENCE = 15  # seconds
ONE_ROUND_ABOVE = 2
MEGABYTES = 48, 480
PYTHON_LOOP = """
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
for i in range(30):
    fib(27), sorted({str(j): [j * 0.5] for j in range(30000)}.items())
"""


def cell(argv, status=0):
    runs = [timed_run(argv, PATIENCE, status)]
    if not runs[0]:
        return f"over {PATIENCE}"
    while len(runs) < ROUNDS and runs[0][0] < ONE_ROUND_ABOVE:
        runs.append(timed_run(argv, PATIENCE, status))
    return "{:.2f} / {:.2f}, {:.0f} MB".format(*map(median, zip(*runs)))


def recording(name, flags, *command):
    data = BUILD / f"{name}.data"
    if not data.exists():
        subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", str(RATE), *flags,
                        "-o", data, *map(str, command)], check=True)
    return data


def debian_python():
    """The newest, since only that one's debug file can be had. It is unpacked, not installed."""
    root = BUILD / "python"
    program = root / "usr/bin/python3.11"
    if not program.exists():
        root.mkdir(exist_ok=True)
        subprocess.run(["apt-get", "download", "python3.11-minimal", "libpython3.11-minimal",
                        "python3.11-dbg"], cwd=root, check=True, **QUIET)
        for package in root.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)
            package.unlink()
        notes = subprocess.check_output(["readelf", "-n", program], text=True)
        folder, name = re.search(r"Build ID: (..)(\w+)", notes).groups()
        shutil.copy(root / f"usr/lib/debug/.build-id/{folder}/{name}.debug", program.parent)
    return program


def many_calls(count):
    def write():
        source = BUILD / f"calls{count}.c"
        source.write_text(
            "static volatile long sum;\nstatic inline void add(long n) { sum += n; }\n"
            "__attribute__((noinline)) void calls(void) {\n" +
            "".join(f"add({i});\n" for i in range(count)) +
            f"}}\nint main(void) {{ for (int i = 0; i < {10**8 // count}; i++) calls(); }}\n")
        return source
    return loads.built(f"calls{count}", write, "-O1", "-g")


def annotation():
    table("Annotating a function from a perf.data: seconds of wall / CPU time, and peak memory",
          "Function", "ktop", "perf annotate")
    cases = [("CPython's eval loop", "_PyEval_EvalFrameDefault",
              recording("eval", [], debian_python(), "-I", "-S", "-c", PYTHON_LOOP))]
    cases += [(f"{count:,} inlined calls", "calls",
               recording(f"calls{count}", [], many_calls(count))) for count in (1000, 10000)]
    for name, symbol, data in cases:
        row(name, cell([KTOP, "--input", data, "--sym-annotate", symbol]),
            cell(["perf", "annotate", "--stdio", "-i", data, "-s", symbol]))


def programs():
    for megabytes in MEGABYTES:
        program = large_program.with_dwarf(megabytes)
        yield f"{megabytes} MB", program
    yield f"{megabytes} MB, zlib", large_program.compressed(program)


def inline():
    table("A report with source lines: seconds of wall / CPU time, and peak memory", "DWARF",
          "ktop --inline", "ktop --sort srcline", "perf report --inline")
    peer = ""
    for name, program in programs():
        data = recording(program.name, STACKS["dwarf"], program, 20000)
        peer = "not run" if peer.startswith(("over", "not")) else \
            cell(["perf", "report", "--stdio", "--inline", "-i", data])
        row(name, cell([KTOP, "--input", data, "--inline"]),
            cell([KTOP, "--input", data, "--sort", "srcline"]), peer)


def line_of(words):
    return large_program.MODULE.read_text().split(words)[0].count("\n") + 1


def probes():
    table("Setting a probe: seconds of wall / CPU time, and peak memory", "DWARF", "Probe", "ktop",
          "perf probe --dry-run")
    line = f"mo0007.cc:{line_of('the probed line')}"
    # perf takes a C++ function by its bare or its mangled name.
    cases = [("a function", "m0007::serve", "_ZN5m00075serveEl", 0), ("a line", line, line, 0),
             ("a line and variables", f"{line} seed m0007::requests", f"{line} seed", 0),
             ("an unknown name", "no_such_name", "no_such_name", 2)]
    for name, program in programs():
        for kind, ours, theirs, status in cases[:1] if "zlib" in name else cases:
            row(name, kind,
                cell([KTOP, "-x", program, "--probe", ours, "--batch", "--", "true"], status),
                cell(["perf", "probe", "--dry-run", "--no-demangle", "-x", program, "-a",
                      f"bench={theirs}"], None))
