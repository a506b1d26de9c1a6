"""soak.py KTOP MINUTES: runs two ktops on a cgroup of churning workloads, and judges them.

One records, reports and is scraped. The other is on the screen, and goes round its views.
"""

import contextlib
import glob
import itertools
import os
import re
import shutil
import signal
import statistics
import sys
import tempfile
import time
import urllib.request
from collections import Counter, namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Children, Ktop, RawTerminal, Workloads, parse_json, wait_until  # noqa: E402
from harness.binaries import LIBRARY  # noqa: E402
from harness.interpreters import DEBIAN, as_stacks, judge_paths  # noqa: E402
from harness.java import QUIET, compile_java  # noqa: E402
from harness.ktop import EVERY_ROW  # noqa: E402
from harness.pprof import Pprof  # noqa: E402
from harness.workloads import SOURCES  # noqa: E402

STEP = 5
KEEP = 1 << 20
BY_THREAD = *EVERY_ROW, "--sort=comm,dso,symbol"

Usage = namedtuple("Usage", "kilobytes descriptors threads mappings")

# How far the last third's median may be above that of the third before it.
SLACK = Usage(kilobytes=2048, descriptors=4, threads=1, mappings=16)

# The rest may be [unknown]: a JIT's map is replaced under ktop, for one. None may be wrong.
NAMED_AT_LEAST = 0.9

# The share of a runtime's samples that must be whole stacks on a path, by its command. The rest
# are marked, or are the work of replacing code, which leaves about 0.3 for Java.
WHOLE_AT_LEAST = {"python3": 0.7, "java": 0.2}


def links(pattern):
    for path in glob.iglob(pattern):
        with contextlib.suppress(OSError):
            yield os.readlink(path)


def count_descriptors(pid):
    """ktop holds one for each mount namespace in use, and those are not the soak's to choose."""
    in_use = set(links("/proc/[0-9]*/ns/mnt"))
    return sum(link not in in_use for link in links(f"/proc/{pid}/fd/*"))


def usage_of(pid):
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return Usage(int(status["VmRSS"].split()[0]), count_descriptors(pid),
                 int(status["Threads"]), (folder / "maps").read_text().count("\n"))


def median(usages):
    return Usage(*map(statistics.median_low, zip(*usages)))


class Names(Counter):
    """Samples by their kind of churn, and by whether they have the name that they must have."""

    def add(self, reports):
        for report in reports:
            self["lost"] += report["lost"]
            for row in report["rows"]:
                self._add_row(row)
        return self

    def _add_row(self, row):
        dso, symbol = row["dso"], row["symbol"]
        if dso == "[jit]":
            kind, right = "jit", symbol == row["comm"]
        elif serial := re.match(r"(\d{8})\.so", dso):
            kind, right = "libraries", not symbol.startswith("work_") or symbol[5:] == serial[1]
        elif dso == "churn":
            kind, right = "processes", not symbol.startswith(("work_", "jit_"))
        else:
            return
        unknown = "[unknown]" in (symbol, row["comm"]) or symbol.startswith("0x")
        self[kind, "unknown" if unknown else "right" if right else "wrong"] += row["samples"]
        if not unknown and not right:
            print("a wrong name:", row)

    def verdicts(self, where):
        for kind in "processes", "libraries", "jit":
            right, unknown, wrong = (self[kind, how] for how in ("right", "unknown", "wrong"))
            yield (not wrong and right > NAMED_AT_LEAST * (right + unknown),
                   f"{where}, {kind}: {right} samples right, {unknown} unknown, {wrong} wrong")


class Paths(Counter):
    """The samples of Python and Java, by whether their calls ever stood in that order."""

    def add(self, profile):
        stacks = as_stacks(profile.samples)
        for comm in WHOLE_AT_LEAST:
            own = stacks.where(lambda stack: stack.comm == comm)
            on_a_path = own.where(lambda stack: re.search(r"\bp\d_\d", " ".join(stack.frames)))
            right, _, wrong = judge_paths(on_a_path, "Paths.main" if comm == "java" else "main")
            self.update({comm: own.total, (comm, "right"): right.total,
                         (comm, "wrong"): wrong.total})
            if wrong:
                print("wrong stacks:", wrong)
        return self

    def verdicts(self, where):
        for comm, share in WHOLE_AT_LEAST.items():
            right, wrong = self[comm, "right"], self[comm, "wrong"]
            yield (not wrong and right > share * self[comm],
                   f"{where}, {comm}: {right} of {self[comm]} stacks whole, {wrong} wrong")


@contextlib.contextmanager
def new_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        sys.exit("soak: needs root, and a writable cgroup2 mount")
    folder = roots[0] / f"ktop-soak-{os.getpid()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        wait_until(lambda: not (folder / "cgroup.procs").read_text(), "the workloads to end")
        folder.rmdir()


class Soak:
    def __init__(self, ktop, cgroup):
        self.ktop = ktop
        self.folder = ktop.home / "recording"
        common = ("-G", cgroup.name, "--call-graph=dwarf", "--history=4M")
        self.server = ktop.start(*common, *BY_THREAD, "-d", STEP, "--listen", 0,
                                 "--record", self.folder, "--keep", f"{KEEP >> 10}K")
        self.server.until(lambda: "127.0.0.1:" in self.server.stderr, "the address")
        self.address = re.search(r"127\.0\.0\.1:\d+", self.server.stderr)[0]
        self.screen = RawTerminal(ktop, *common)
        self.screen.until(b"ktop")
        self.usages = {"server": [], "screen": []}
        self.paths = Paths()

    def get(self, route):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.address}{route}", timeout=60) as reply:
            return reply.read()

    def step(self, view):
        end = time.monotonic() + STEP
        self.screen.press(view)
        self.paths.add(Pprof(self.get("/debug/pprof/profile?seconds=2")))
        assert b"ktop_function_cpu_seconds_total" in self.get("/metrics")
        assert b"</html>" in self.get("/")
        while (left := end - time.monotonic()) > 0:
            self.screen.read(left)
        self.usages["server"].append(usage_of(self.server.pid))
        self.usages["screen"].append(usage_of(self.screen.run.pid))

    def run(self, minutes):
        views = itertools.cycle("12345")
        print("minute", *(f"{f'{name}: kB':>14}  fds threads maps" for name in self.usages))
        for minute in range(1, minutes + 1):
            for _ in range(60 // STEP):
                self.step(next(views))
            print(f"{minute:6}", *("{:14} {:4} {:7} {:4}".format(*median(usages[-60 // STEP:]))
                                   for usages in self.usages.values()), flush=True)
        self.server.stop()
        self.screen.press("q")
        self.screen.run.wait()
        print(self.server.stderr, self.screen.run.stderr, sep="", end="")

    def verdicts(self):
        for name, usages in self.usages.items():
            third = len(usages) // 3
            before, after = median(usages[third:-third]), median(usages[-third:])
            for what, old, new, slack in zip(Usage._fields, before, after, SLACK):
                yield new <= old + slack, f"{name}, {what}: {old}, then {new}"
        names = Names().add(parse_json(self.server.stdout))
        yield from names.verdicts("reports")
        yield from self.paths.verdicts("served profiles")
        print(f"{names['lost']} samples were lost")
        size = sum(path.stat().st_size for path in self.folder.glob("*.pb.gz"))
        yield size <= KEEP, f"the recording has {size} bytes, of {KEEP} to keep"
        reading = self.ktop.run("--input", self.folder, *BY_THREAD)
        # What the run itself could not name is judged above.
        complaints = re.sub(r"ktop: in a recorded .*\n", "", reading.stderr)
        yield not complaints, f"it reads back without a complaint {complaints}"
        yield from Names().add(parse_json(reading.stdout)).verdicts("recording")


def start_churn(workloads, cgroup, folder):
    enter = ("sh", "-c", 'echo $$ > "$0/cgroup.procs" && cd "$1" && shift && exec "$@"',
             cgroup, folder)
    build_id = b"a serial no NNNNNNNN".hex()
    library = workloads.build("serial_plugin", [*LIBRARY, f"-Wl,--build-id=0x{build_id}"])
    for args in ("processes",), ("libraries", library), ("jit", 1), ("jit",):
        workloads.start("churn", *args, under=enter)
    workloads.start(Path(DEBIAN["python"]), SOURCES / "python/paths.py", 8, 500, 5, under=enter)
    workloads.start(Path(DEBIAN["java"]), *QUIET, "-XX:ReservedCodeCacheSize=5m",
                    "-cp", compile_java(folder, "Paths"), "Paths", "churn", under=enter)


def stop_churn(children, cgroup):
    pids = (cgroup / "cgroup.procs").read_text().split()
    children.end_all()
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def main(binary, minutes):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    children = Children()
    with tempfile.TemporaryDirectory(prefix="ktop-soak-") as folder, new_cgroup() as cgroup:
        home = Path(folder)
        try:
            start_churn(Workloads(home, children), cgroup, home)
            soak = Soak(Ktop(shutil.copy(binary, home), home, children), cgroup)
            soak.run(int(minutes))
            verdicts = list(soak.verdicts())
        finally:
            stop_churn(children, cgroup)
    for good, text in verdicts:
        print("ok  " if good else "FAIL", text)
    return not all(good for good, _ in verdicts)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
