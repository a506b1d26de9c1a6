"""Reports and keys on profiles of 50,000 and 500,000 distinct stacks."""

import os
import select
import shutil
import time

from common import KTOP, on_a_terminal, row, table
from many_stacks import profiles
from measure import cpu_seconds
from timed_run import timed_run

SIZES = [int(size) for size in os.environ.get("STACKS", "50000 500000").split()]
PEER_SECONDS = 20
DOWN, ESCAPE = b"\x1b[B", b"\x1b"

# Each is a line of the table, the keys that lead up to it, and the key that is timed.
KEYS = [
    ("open the call tree", [], b"2"),
    ("open all above the threshold", [], b"E"),
    ("filter it", [b"/"], b"x"),
    ("invert it", [ESCAPE], b"v"),
    ("open the flame graph", [], b"3"),
    ("zoom into a frame", [DOWN, DOWN], b"\r"),
    ("search it", [b"/"], b"x"),
    ("hide the kernel", [ESCAPE], b"K"),
    ("back to the functions", [], b"1"),
    ("open the first one's callers", [], b"c"),
    ("sort the functions by the next column", [b"1"], b"s"),
    ("group them by thread name", [], b"T"),
    ("compare the flame graph with a marked window", [b"3"], b"b"),
    ("rewind it, to one second", [b"b"], b"["),
]


def cost(argv):
    """Seconds and megabytes at the peak."""
    if not shutil.which(argv[0]):
        return "absent"
    took = timed_run(argv) if argv[0] == KTOP else timed_run(argv, PEER_SECONDS)
    return "{:.2f} s ({:.2f}), {:.0f} MB".format(*took) if took else f"over {PEER_SECONDS} s"


def reports_on(count):
    """Each is its title, ktop's flags, and a peer's name and command."""
    now, before = profiles(count), profiles(count, "before")
    data, pprof, folded = (["--input", now[ending]] for ending in ("data", "pb.gz", "folded"))
    perf_report = ["perf", "report", "--stdio", "-i", now["data"]]
    top = ["go", "tool", "pprof", "-symbolize=none", "-top"]
    return [
        ("perf.data, `-E 0`", [*data, "-E0"], "perf report", [*perf_report, "-g", "callee"]),
        ("the same, with callees", [*data, "-E0", "--call-graph=caller"]),
        ("perf.data, `--baseline`", [*data, "--baseline", before["data"]],
         "perf diff", ["perf", "diff", before["data"], now["data"]]),
        ("pprof, `-E 0`", [*pprof, "-E0"], "pprof -top", [*top, now["pb.gz"]]),
        ("pprof, `--baseline`", [*pprof, "--baseline", before["pb.gz"]],
         "pprof -diff_base", [*top, "-diff_base", before["pb.gz"], now["pb.gz"]]),
        ("folded, `-E 0`", [*folded, "-E0"]),
        ("folded, `--baseline`", [*folded, "--baseline", before["folded"]]),
        ("perf.data, `--hierarchy`", [*data, "-E0", "--hierarchy"]),
        *((f"perf.data to {name}", [*data, "-E0", f"--format={name}"])
          for name in ("json", "folded", "pprof", "html")),
        ("the same, with `--baseline`", [*data, "--format=html", "--baseline", before["data"]]),
    ]


def reports():
    table("Reports on many stacks: time (CPU time), and memory", "Stacks", "Report", "ktop", "Peer",
          "Its cost")
    for count in SIZES:
        for title, flags, *peer in reports_on(count):
            beside = [peer[0], cost(peer[1])] if peer else ["", ""]
            row(f"{count:,}", title, cost([KTOP, *flags]), *beside)


def settle(process, master, rest=0.15):
    """Waits until ktop rests, and returns when it last ran."""
    last, cpu = time.monotonic(), None
    while time.monotonic() < last + rest:
        if select.select([master], [], [], 0.004)[0]:
            os.read(master, 65536)
        if cpu != (cpu := cpu_seconds(process.pid)):
            last = time.monotonic()
    return last


def time_keys(path):
    times = []
    argv = [KTOP, "--input", path, "--tui", "--history=256M", "--window=1h"]
    with on_a_terminal(argv) as (process, master):
        select.select([master], [], [])
        settle(process, master, 1)
        for _, before, key in KEYS:
            for leading in before:
                os.write(master, leading)
                settle(process, master)
            start, cpu = time.monotonic(), cpu_seconds(process.pid)
            os.write(master, key)
            times.append(f"{1e3 * (settle(process, master) - start):.0f} "
                         f"({1e3 * (cpu_seconds(process.pid) - cpu):.0f})")
    return times


def keys():
    table("From a key until the view is done, on many stacks: ms (of CPU)", "Key",
          *(f"{count:,} stacks" for count in SIZES))
    columns = [time_keys(profiles(count)["data"]) for count in SIZES]
    for (title, *_), *times in zip(KEYS, *columns):
        row(title, *times)
