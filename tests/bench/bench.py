"""Measures ktop beside its peers, in one run. docs/performance.md has the method.

usage: bench.py KTOP ENGINE [PART...]
"""

import contextlib
import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
import termios
import time
from statistics import median

import chart
import loads
import page as pages
import samplers
import scale as inputs
from measure import cpu_seconds, cpu_to_finish, megabytes, running, wake_ups
from loads import BUILD

KTOP, ENGINE = sys.argv[1:3]
ROUNDS = int(os.environ.get("ROUNDS", 3))
RECORDED = int(os.environ.get("RECORDED", 120))
RATE = 4000
WARM_UP, WINDOW, IDLE = 3, 4, 10
STACKS = {"flat": [], "fp": ["--call-graph=fp"], "dwarf": ["--call-graph=dwarf,8192"]}
LIVE = {"ktop": [KTOP, "--batch"], "perf top": ["stdbuf", "-oL", "perf", "top", "--stdio"],
        "libunwind": [KTOP, "--batch", "--unwinder=libunwind"]}


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def work_rate(load, seconds):
    if not load.work:
        time.sleep(seconds)
        return None
    work, start = load.work(), time.monotonic()
    time.sleep(seconds)
    return (load.work() - work) / (time.monotonic() - start)


def profiler(tool, *flags, stdout=subprocess.DEVNULL):
    # perf top reads keys, and spins if its input is at an end.
    return running([*LIVE[tool], "-d", 2, *flags], stdin=subprocess.PIPE, stdout=stdout,
                   stderr=subprocess.DEVNULL)


def kept_up(output):
    """Whether the last report is recent, and admits to fewer than 40 samples lost or dropped."""
    reports = re.findall(r"lost:? (\d+)(?:/\d+ drop: (\d+))?", output)
    return len(reports) >= (WARM_UP + WINDOW) // 2 - 1 and \
        sum(int(count or 0) for count in reports[-1]) < 40


def live_once(load, tool, stacks):
    undisturbed = work_rate(load, 1)
    with open(BUILD / "output", "w") as output, \
            profiler(tool, "-F", RATE, *load.target, *STACKS[stacks], stdout=output) as process:
        time.sleep(WARM_UP)
        start_up, sampled = cpu_seconds(process.pid), load.cpu()
        disturbed = work_rate(load, WINDOW)
        spent, sampled = cpu_seconds(process.pid) - start_up, load.cpu() - sampled
        return {"cost": 1e6 * spent / (sampled * RATE), "start": 1e3 * start_up,
                "memory": megabytes(process.pid, "VmHWM"),
                "slowdown": 100 * (undisturbed / disturbed - 1) if load.work else 0,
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
        pair("memory", "{:.0f}"), pair("slowdown", "{:.0f}") if load.work else "")
    return f"live: {name}, {stacks}", figure("ktop", "cost"), figure("perf top", "cost")


def live_table():
    table("Live: ktop / perf top (/ ktop --unwinder=libunwind)", "Load", "µs a sample", "Less",
          f"ms in the first {WARM_UP} s", "Peak MB", "Slowdown %")


def redis():
    live_table()
    with loads.redis() as load:
        return [live_case("redis", load, stacks, ROUNDS) for stacks in STACKS]


def others():
    live_table()
    bars = []
    for name, start in [("compile", loads.compiling), ("storm", loads.storm), ("maze", loads.maze)]:
        with start() as load:
            bars += [live_case(name, load, stacks, 1) for stacks in ("flat", "dwarf")]
    return bars


def file_case(name, *target):
    data = BUILD / "perf.data"
    subprocess.run(["perf", "record", "-q", "-N", "-m", "4M", "-F", str(RATE), *STACKS["dwarf"],
                    "-o", data, *target], check=True)
    report = subprocess.run([KTOP, "--input", data, "--format=json"], capture_output=True).stdout
    samples = json.loads(report)["samples"]
    tools = {"ktop": [KTOP, "--input", data, "-E", 0],
             "libunwind": [KTOP, "--input", data, "-E", 0, "--unwinder=libunwind"],
             "perf report": ["perf", "report", "--stdio", "--no-inline", "-i", data]}
    if shutil.which("samply"):
        tools["samply"] = ["samply", "import", "--save-only", "-o", BUILD / "samply.json", data]
    cost = {tool: 1e6 * median(cpu_to_finish(argv) for _ in range(ROUNDS)) / samples
            for tool, argv in tools.items()}
    data.unlink()
    row(name, str(samples), f"{cost['ktop']:.1f}",
        *(f"{cost[tool]:.1f} ({cost[tool] / cost['ktop']:.1f}x)" if tool in cost else "absent"
          for tool in ("libunwind", "perf report", "samply")))
    return f"file: {name}, dwarf", cost["ktop"], cost["perf report"]


def files():
    table("A DWARF perf.data to a report: µs a sample, start-up included", "Load", "Samples",
          "ktop", "--unwinder=libunwind", "perf report", "samply import")
    with loads.redis() as load:
        bars = [file_case("redis", *load.target, "sleep", "20")]
    bars.append(file_case("compile", "--", *loads.COMPILE))
    with loads.maze() as load:
        return [*bars, file_case("maze", *load.target, "sleep", "5")]


@contextlib.contextmanager
def on_a_terminal(argv):
    """Yields the process, and the terminal's other end."""
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    with running(argv, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        yield process, master
    os.close(master)
    os.close(terminal)


def time_to_name(argv, name):
    start, seen = time.monotonic(), b""
    with on_a_terminal(argv) as (_, master):
        while name not in seen:
            if time.monotonic() > start + 30:
                sys.exit(f"{argv[0]} never showed {name}")
            if select.select([master], [], [], 1)[0]:
                seen = seen[-100:] + os.read(master, 65536)
        return time.monotonic() - start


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


def bytes_within(master, seconds):
    end, count = time.monotonic() + seconds, 0
    while select.select([master], [], [], max(end - time.monotonic(), 0))[0]:
        count += len(os.read(master, 65536))
    return count


def idle_cost(argv, keys=b""):
    with on_a_terminal(argv) as (process, master):
        bytes_within(master, 6)
        os.write(master, keys)
        bytes_within(master, 1)
        cpu, sleeps = cpu_seconds(process.pid), wake_ups(process.pid)
        written = bytes_within(master, IDLE)
        return (f"{1e3 * (cpu_seconds(process.pid) - cpu) / IDLE:.2f}",
                f"{(wake_ups(process.pid) - sleeps) / IDLE:.1f}", f"{written / IDLE:.0f}")


def idle():
    table("A screen that is left alone, a second", "Screen", "ms of CPU", "Wake-ups",
          "Bytes to the terminal")
    with running(["sleep", "1h"]) as sleeper:
        row("the target sleeps", *idle_cost([KTOP, "-p", sleeper.pid]))
        row("the same in `perf top`", *idle_cost(["perf", "top", "-p", sleeper.pid]))
    with loads.maze() as load:
        row("the target is busy", *idle_cost([KTOP, *load.target]))
        row("the same, frozen", *idle_cost([KTOP, *load.target], b"f"))
    row("the command has ended", *idle_cost([KTOP, "true"]))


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


def tracepoints():
    marks = (10, 20, 30, 40)
    table("A tracepoint whose field never repeats", "Flags", "Events", "Shown + lost", "Lost",
          "µs an event", *(f"MB at {mark} s" for mark in marks))
    for flags in (["--sort", "fd"], ["--sort", "offset"], ["--sort", "trace"],
                  ["--sort", "offset", "-d", "1h"]):
        with loads.seeker() as (load, begin, end), open(BUILD / "output", "w") as output, \
                profiler("ktop", "-e", "syscalls:sys_enter_lseek", "--format=json", *load.target,
                         *flags, stdout=output) as process:
            time.sleep(1)
            began, sizes = time.monotonic(), []
            begin()
            for mark in marks:
                time.sleep(began + mark - time.monotonic())
                sizes.append(megabytes(process.pid, "VmRSS"))
            cost = 1e6 * cpu_seconds(process.pid) / load.work()
            end()
            process.wait()
        reports = list(map(json.loads, (BUILD / "output").read_text().splitlines()))
        shown, lost = (sum(report[key] for report in reports) for key in ("samples", "lost"))
        row(f"`{' '.join(flags)}`", str(load.work()), str(shown + lost), str(lost), f"{cost:.2f}",
            *(f"{size:.0f}" for size in sizes))


def switch_cost(load, seconds):
    """The load's own microseconds of CPU for a switch."""
    cpu, work = load.cpu(), load.work()
    time.sleep(seconds)
    return 1e6 * (load.cpu() - cpu) / (load.work() - work)


def waits_once(tool, *flags):
    with loads.switcher(100_000) as load, profiler(tool, *flags, *load.target) as process:
        time.sleep(2)
        cpu = cpu_seconds(process.pid)
        rate = work_rate(load, 2)
        share, size = 100 * (cpu_seconds(process.pid) - cpu) / 2, megabytes(process.pid, "VmHWM")
    with loads.switcher(0) as load:
        alone = switch_cost(load, 0.5)
        with profiler(tool, *flags, *load.target):
            time.sleep(1)
            added = switch_cost(load, 1) - alone
    return f"{rate:,.0f}", f"{share:.1f}", f"{size:.0f}", f"{added:.1f}"


def waits():
    table("Waits: ktop --off-cpu / perf top -e context-switches -c 1", "Stacks",
          "Switches a second", "% of a core", "Peak MB", "µs added to a switch")
    for stacks, flags in STACKS.items():
        ours = waits_once("ktop", "--off-cpu", *flags)
        theirs = waits_once("perf top", "-e", "context-switches", "-c", 1, *flags)
        row(stacks, *map(" / ".join, zip(ours, theirs)))


def disk_bytes(path):
    files = path.glob("*.pb.gz") if path.is_dir() else [path]
    return sum(-(-file.stat().st_size // 4096) * 4096 for file in files)


def recording():
    table(f"Recording redis for {RECORDED} s, all at once", "Command", "Samples a second",
          "MB a day", "ms of CPU a second")
    folder = BUILD / "recording"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    perf = "perf record -F 99"
    cases = ["ktop -F 99 -g", "ktop -F 99 -g --record", "ktop -F 99 --record", "ktop -g --record",
             f"{perf} -g -o", f"{perf} -g -z -o", f"{perf} --call-graph=dwarf -o",
             f"{perf} --call-graph=dwarf -z -o"]
    with loads.redis() as load, contextlib.ExitStack() as stack:
        processes = []
        for index, case in enumerate(cases):
            tool, *flags = case.split()
            flags += [folder / str(index)] * (flags[-1] in ("--record", "-o"))
            argv = [KTOP, *flags, "--duration", RECORDED] if tool == "ktop" else \
                ["unshare", "-m", tool, *flags, "-N", "-B", "--no-bpf-event"]
            processes.append(stack.enter_context(running([*argv, *load.target], **loads.QUIET)))
        began, busy = time.monotonic(), load.cpu()
        time.sleep(WARM_UP)
        before = [cpu_seconds(process.pid) for process in processes]
        time.sleep(RECORDED - 2 * WARM_UP)
        spent = [cpu_seconds(process.pid) - cpu for process, cpu in zip(processes, before)]
        time.sleep(began + RECORDED - time.monotonic())
        busy = (load.cpu() - busy) / RECORDED
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            process.wait()
    for index, case in enumerate(cases):
        path = folder / str(index)
        row(f"`{case.removesuffix(' -o')}`", f"{busy * (99 if '-F' in case else 997):.0f}",
            f"{disk_bytes(path) / RECORDED * 86400 / 1e6:,.0f}" if path.exists() else "",
            f"{1e3 * spent[index] / (RECORDED - 2 * WARM_UP):.2f}")


def script_once(sampler):
    seconds = WARM_UP + WINDOW + 1
    with loads.paths(sampler.language) as load, sampler.watching(load.pid, seconds) as process:
        time.sleep(WARM_UP)
        cpu = cpu_seconds(process.pid)
        time.sleep(WINDOW)
        spent = (cpu_seconds(process.pid) - cpu) / WINDOW
    stacks = sampler.stacks()
    cost = 1e6 * spent * seconds / stacks.total
    wrong = 100 * samplers.impossible(stacks) / stacks.total
    with loads.deep(sampler.language) as (load, pauses), sampler.watching(load.pid, 3):
        pauses()
        longest_first = sorted(pauses(), reverse=True)
    # Each sample of that second made at most one pause, and other pauses are few or short.
    samples = sampler.stacks().total // 3
    pause = median(longest_first[:samples]) if len(longest_first) >= samples else \
        sum(longest_first) / samples  # a profiler that is behind joins several
    return cost, pause / 1e3, wrong


def scripts():
    table("Scripts, 30 frames deep", "Language", "Profiler", "Its µs a sample",
          "µs that the script stands", "Impossible stacks %")
    for sampler in samplers.installed(KTOP):
        rounds = [script_once(sampler) for _ in range(ROUNDS)]
        row(sampler.language, f"`{sampler.name}`",
            *(f"{median(figures):.1f}" for figures in zip(*rounds)))


def vm_once(language, churn):
    sampler = samplers.Sampler(language, "ktop", KTOP, samplers.KTOP)
    with loads.vm_paths(language, churn) as load:
        first_name = time_to_name([KTOP, *load.target], f"[{language}]".encode())
        with sampler.watching(load.pid, WARM_UP + WINDOW + 1) as process:
            time.sleep(WARM_UP)
            cpu, sampled = cpu_seconds(process.pid), load.cpu()
            time.sleep(WINDOW)
            spent, sampled = cpu_seconds(process.pid) - cpu, load.cpu() - sampled
            peak = megabytes(process.pid, "VmHWM")
    stacks = sampler.stacks()
    whole = stacks.where(lambda stack: not stack.mark and "[unknown]" not in stack.frames)
    return (first_name, 1e6 * spent / (sampled * samplers.RATE), peak,
            100 * whole.total / stacks.total, 100 * samplers.impossible(stacks) / stacks.total)


def vms():
    table("Java and node, with -g", "Runtime", "Code", "Seconds to the first name", "µs a sample",
          "Peak MB", "Whole and named %", "Impossible stacks %")
    for language in filter(shutil.which, ("java", "node")):
        for churn in False, True:
            rounds = [vm_once(language, churn) for _ in range(ROUNDS)]
            row(language, "replaced" if churn else "steady",
                *(f"{median(figures):.{digits}f}"
                  for figures, digits in zip(zip(*rounds), (2, 1, 0, 1, 1))))


def scale():
    table("Ten times the input: ktop's CPU in ms", "Input", "N", "10", "N", "10 N")
    for cells in inputs.rows(KTOP):
        row(*cells)


def page():
    table("A page of 200,000 frames in Chromium: ms", "Functions", "To open", "Slowest action")
    for cells in pages.rows(KTOP, ROUNDS):
        row(*cells)


def engine():
    subprocess.run([ENGINE], check=True)


PARTS = {part.__name__: part for part in
         (redis, others, files, start, idle, memory, tracepoints, waits, recording, scripts, vms,
          scale, page, engine)}


def main():
    if os.geteuid():
        sys.exit("the benchmark samples the whole system: run it as root")
    BUILD.mkdir(parents=True, exist_ok=True)
    bars = [bar for name in sys.argv[3:] or PARTS for bar in PARTS[name]() or []]
    if bars:
        (BUILD / "cost.svg").write_text(chart.draw(bars))


if __name__ == "__main__":
    main()
