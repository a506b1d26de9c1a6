"""What a live profile costs, beside `perf top`."""

import contextlib
import re
import time
from statistics import median

import loads
from common import KTOP, RATE, ROUNDS, STACKS, WARM_UP, WINDOW, profiler, row, table, time_to_name
from loads import BUILD
from measure import cpu_seconds, cpu_to_finish, megabytes


def kept_up(output):
    """Whether the last report is recent, and admits to fewer than 40 samples lost or dropped."""
    reports = re.findall(r"lost:? (\d+)(?:/\d+ drop: (\d+))?", output)
    return len(reports) >= (WARM_UP + WINDOW) // 2 - 1 and \
        sum(int(count or 0) for count in reports[-1]) < 40


def live_once(load, tool, stacks):
    with open(BUILD / "output", "w") as output, \
            profiler(tool, "-F", RATE, *load.target, *STACKS[stacks], stdout=output) as process:
        time.sleep(WARM_UP)
        start_up, sampled = cpu_seconds(process.pid), load.cpu()
        time.sleep(WINDOW)
        spent, sampled = cpu_seconds(process.pid) - start_up, load.cpu() - sampled
        return {"cost": 1e6 * spent / (sampled * RATE), "start": 1e3 * start_up,
                "memory": megabytes(process.pid, "VmHWM"),
                "kept up": kept_up((BUILD / "output").read_text(errors="replace"))}


def live_case(name, load, stacks, rounds):
    tools = ["ktop", "perf top", *["libunwind"] * (stacks == "dwarf" and name == "redis")]
    runs = [{tool: live_once(load, tool, stacks) for tool in tools} for _ in range(rounds)]

    def figure(tool, key):
        return median(run[tool][key] for run in runs)

    def pair(key, form):
        return " / ".join(form.format(figure(tool, key)) +
                          "†" * (key == "cost" and not figure(tool, "kept up")) for tool in tools)

    row(f"{name}, {stacks}", pair("cost", "{:.2f}"),
        f"{figure('perf top', 'cost') / figure('ktop', 'cost'):.1f}x", pair("start", "{:.0f}"),
        pair("memory", "{:.0f}"))
    return f"live: {name}, {stacks}", figure("ktop", "cost"), figure("perf top", "cost")


def live_table():
    table("Live: ktop / perf top (/ ktop --unwinder=libunwind)", "Load", "µs a sample", "Less",
          f"ms in the first {WARM_UP} s", "Peak MB")


def redis():
    live_table()
    with loads.redis() as load:
        bars = [live_case("redis", load, stacks, ROUNDS) for stacks in STACKS]
    table("What a start cannot do without", "Command", "ms of CPU")
    floor = median(cpu_to_finish(["cat", "/proc/kallsyms"]) for _ in range(ROUNDS))
    row("`cat /proc/kallsyms`", f"{1e3 * floor:.0f}")
    return bars


def others():
    live_table()
    bars = []
    for name, start in [("compile", loads.compiling), ("storm", loads.storm), ("maze", loads.maze)]:
        with start() as load:
            bars += [live_case(name, load, stacks, 1) for stacks in ("flat", "dwarf")]
    return bars


def start():
    table("From the start to the first named row on the screen: seconds", "Beside", "ktop",
          "perf top", "Sooner")
    for title, hot, name, crowd in [("one busy program", loads.maze, b"room_", 0),
                                    ("2,000 processes", loads.maze, b"room_", 2000),
                                    ("a 200 MB binary", loads.giant, b"giant_loop", 0)]:
        with loads.sleepers(crowd), hot():
            ours, theirs = (median(time_to_name(argv, name) for _ in range(ROUNDS))
                            for argv in ([KTOP], ["perf", "top"]))
        row(title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


def memory():
    marks = (60, 90, 120)
    endless = ["-F", 10000, "--call-graph=fp"]
    table("Resident MB under a process storm and the maze, all at once", "Profiler",
          *(f"{mark} s" for mark in marks))
    cases = [("perf top",), ("ktop",), ("ktop", *endless), ("ktop", *endless, "--format=folded"),
             ("ktop", *endless, "-d", "1h")]
    with loads.storm(), loads.maze(), contextlib.ExitStack() as stack:
        processes = [stack.enter_context(profiler(*case)) for case in cases]
        began, sizes = time.monotonic(), []
        for mark in marks:
            time.sleep(began + mark - time.monotonic())
            sizes.append([megabytes(process.pid, "VmRSS") for process in processes])
    for case, series in zip(cases, zip(*sizes)):
        row(f"`{' '.join(map(str, case))}`", *(f"{size:.0f}" for size in series))
