"""`--why` and `/metrics`, among few processes and functions and among ten times more."""

import contextlib
import re
import subprocess
import time
import urllib.request
from statistics import median

import loads
from cgroups import cgroup
from common import KTOP, WARM_UP, WINDOW, row, table
from loads import BUILD
from measure import cpu_seconds, cpu_to_finish, running

from harness.processes import mover

SIZES = ((200, 400), (2000, 4000))
BUSY_ONE_IN = 100


@contextlib.contextmanager
def crowd(processes, functions):
    """Yields a cgroup. Most of its processes sleep, and the others are mazes."""
    maze = loads.built(f"maze-{functions}", lambda: loads.write_maze(functions), "-O1")
    loads.counter_of(BUILD / "maze.count")
    busy = processes // BUSY_ONE_IN
    script = "sleep 600 &\n" * (processes - busy) + 'nice "$0" "$1" &\n' * busy + "echo; wait"
    with cgroup() as folder, running([*mover(folder), "sh", "-c", script, maze,
                                      BUILD / "maze.count"], stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        time.sleep(0.5)
        yield folder


def why():
    table("`--why`, which watches for 3 s", "Processes", "Functions", "Seconds", "ms of CPU")
    for size in SIZES:
        with crowd(*size) as folder:
            began = time.monotonic()
            cpu = cpu_to_finish([KTOP, "--why", "-G", folder])
            row(*map(str, size), f"{time.monotonic() - began:.2f}", f"{1e3 * cpu:.0f}")


def scrape_seconds(url):
    began = time.monotonic()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        answer.read()
    return time.monotonic() - began


def metrics():
    table("`/metrics`, scraped each second", "Processes", "Functions", "ms a scrape",
          "ms of CPU a second", "The same without `--listen`")
    for size in SIZES:
        with crowd(*size) as folder:
            argv = [KTOP, "-G", folder, "-d", "1m", "-o", "/dev/null"]
            with running(argv, **loads.QUIET) as plain, \
                    running([*argv, "--listen", 0], stderr=subprocess.PIPE, text=True) as server:
                url = re.search(r"http://[\d.]+:\d+", server.stderr.readline())[0] + "/metrics"
                time.sleep(WARM_UP)
                before = [cpu_seconds(process.pid) for process in (server, plain)]
                scrapes = [time.sleep(1) or scrape_seconds(url) for _ in range(WINDOW)]
                row(*map(str, size), f"{1e3 * median(scrapes):.1f}",
                    *(f"{1e3 * (cpu_seconds(process.pid) - cpu) / WINDOW:.1f}"
                      for process, cpu in zip((server, plain), before)))
