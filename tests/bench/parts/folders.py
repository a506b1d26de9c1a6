"""How long it takes to open days of `--record`, beside `go tool pprof`."""

import os
import re
import select
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from statistics import median

from common import ENGINE, KTOP, ROUNDS, on_a_terminal, row, table
from loads import BUILD, COMPILE, HERE, QUIET
from measure import running
from timed_run import timed_run

FOLDERS = BUILD / "folders"
WRITER = Path(ENGINE).with_name("days")
DAY = 1440
SECONDS = 12
FIVE_MINUTES = ["--since", "2026-01-01T01:10:00Z", "--until", "2026-01-01T01:15:00Z"]
SERVER = "redis-server --port 0 --unixsocket redis.sock --save ''"
JOBS = ["redis-benchmark -s redis.sock -q -P 4 -r 10000 -n 20000 -t set,get,incr,sadd,hset,lpush",
        " ".join(COMPILE),
        f"{sys.executable} -B -m flake8 -j1 {HERE.parent}/e2e",
        f"javac -d classes {HERE.parent}/workloads/java/*.java",
        f"tar c -C {HERE.parent} e2e | gzip | sha1sum; grep -r day {HERE.parent} | sort; sleep 0.1"]

# Its name, the programs in it, its samples a second, and its minutes.
INPUTS = [("A tenth of a day, five programs", "mixed", 6, DAY // 10),
          ("A day, five programs", "mixed", 6, DAY),
          ("A week, five programs", "mixed", 6, 7 * DAY),
          ("A tenth of a day, five programs on a whole CPU", "mixed", 99, DAY // 10),
          ("A day, redis on a whole CPU", "redis", 95, DAY)]


def record_programs():
    """The real profiles that the days are drawn from."""
    loops = [f'timeout {SECONDS} sh -c "while :; do {job}; done" &' for job in JOBS]
    script = "\n".join([f"timeout {SECONDS} {SERVER} &", *loops, "wait"])
    mixed, redis = FOLDERS / "mixed.pb.gz", FOLDERS / "redis.pb.gz"
    if not redis.exists():
        FOLDERS.mkdir(exist_ok=True)
        subprocess.run([Path(KTOP).resolve(), "-g", "-F", "4999", "-o", mixed, "--", "sh", "-c",
                        script], cwd=FOLDERS, check=True, **QUIET)
        subprocess.run([KTOP, "--input", mixed, "--comms", "redis-server", "-o", redis],
                       check=True, **QUIET)


def write_folder(programs, rate, minutes):
    folder = FOLDERS / f"{programs}-{rate}-{minutes}"
    if not folder.exists():
        unfinished = FOLDERS / "unfinished"
        unfinished.mkdir(exist_ok=True)
        writers = [subprocess.Popen(list(map(str, [WRITER, FOLDERS / f"{programs}.pb.gz",
                                                   unfinished, rate, first, minutes // 2])))
                   for first in (0, minutes // 2)]
        if any([writer.wait() for writer in writers]):
            sys.exit(f"{WRITER} failed")
        unfinished.rename(folder)
    return folder


def show(folder):
    """The seconds to the first rows and to the end of reading, and whether all of it fits."""
    start, first, seen = time.monotonic(), None, b""
    with on_a_terminal([KTOP, "--input", folder]) as (_, master):
        while b"corded, " not in seen:
            if not select.select([master], [], [], 300)[0]:
                sys.exit(f"the screen never finished {folder}")
            seen += os.read(master, 65536)
            if not first and b"redis-" in seen:
                first = time.monotonic() - start
        whole = time.monotonic() - start
        while select.select([master], [], [], 0.1)[0]:
            seen += os.read(master, 65536)
    return first or whole, whole, b"does not fit" not in seen


def serve(folder):
    """The seconds from the start to the first page."""
    start = time.monotonic()
    with running([KTOP, "--input", folder, "--listen", 0], stderr=subprocess.PIPE) as server:
        address = re.search(r"http://\S+", server.stderr.readline().decode())[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            page.read()
        return time.monotonic() - start


def medians(rounds, measure, *arguments):
    return map(median, zip(*(measure(*arguments) for _ in range(rounds))))


def peer_seconds(folder, minutes):
    if not shutil.which("go"):
        return "absent"
    if minutes >= DAY:
        return "not run"
    argv = ["go", "tool", "pprof", "-top", "-symbolize=none", *sorted(folder.iterdir())]
    return f"{timed_run(argv)[0]:.1f}"


def folders():
    record_programs()
    table("Opening recorded folders: seconds", "Folder", "MB", "Report", "Its CPU", "Its peak MB",
          "`go tool pprof`", "Five minutes", "First screen", "Whole screen", "Served page")
    for name, programs, rate, minutes in INPUTS:
        folder = write_folder(programs, rate, minutes)
        rounds = ROUNDS if minutes <= DAY else 1
        report = [KTOP, "--input", folder, "--batch"]
        seconds, cpu, peak = medians(rounds, timed_run, report)
        part, *_ = medians(rounds, timed_run, report + FIVE_MINUTES)
        first, whole, fits = medians(rounds, show, folder)
        row(name, f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f}",
            f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:.0f}", peer_seconds(folder, minutes),
            f"{part:.2f}", f"{first:.2f}", f"{whole:.1f}" + ("" if fits else " (its end)"),
            f"{serve(folder):.1f}" if minutes <= DAY else "not run")
