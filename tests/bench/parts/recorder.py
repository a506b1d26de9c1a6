"""What `--record` costs, beside `perf record`."""

import contextlib
import os
import shutil
import signal
import time
from functools import partial

import loads
from cgroups import cgroup, join
from common import KTOP, RECORDED, WARM_UP, row, table
from interruptions import losses_side_by_side, native
from loads import BUILD, HERE
from measure import cpu_seconds, running

SERVICE_RATE = 99
SERVICE_WARM_UP = 6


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


def interrupt_cost(argv):
    """The ms that a sample with a stack takes from that loop."""
    def watch(loop):
        return running([KTOP, "--batch", "-g", "-F", 997, *loop.target], **loads.QUIET)

    return losses_side_by_side(argv, [watch], 1.5, 2)[0] / 997


def service_row(title, starts, seconds, costs):
    folder = BUILD / "service"
    shutil.rmtree(folder, ignore_errors=True)
    with cgroup() as group, contextlib.ExitStack() as stack:
        running_loads = {kind: stack.enter_context(start()) for kind, start in starts.items()}
        for load in running_loads.values():
            join(group, load.pid)
        argv = [KTOP, "-G", group, "-g", "-F", SERVICE_RATE, "-d", "1m"]
        pids = [stack.enter_context(running([*argv, *flags], **loads.QUIET)).pid
                for flags in (["--record", folder], [])]
        pids += [load.pid for load in running_loads.values()]
        time.sleep(SERVICE_WARM_UP)
        before = list(map(cpu_seconds, pids))
        time.sleep(seconds)
        own, plain, *busy = ((cpu_seconds(pid) - cpu) / seconds for pid, cpu in zip(pids, before))
    # The service's -a interrupts every CPU all the time, whatever it runs.
    in_python = dict(zip(starts, busy)).get("python", 0)
    target = SERVICE_RATE * (in_python * costs["python"] +
                             (os.cpu_count() - in_python) * costs["native"])
    row(title, f"{SERVICE_RATE * sum(busy):.0f}", f"{target:.2f}", f"{1e3 * own:.2f}",
        f"{1e3 * plain:.2f}", f"{(target / 1e3 + own) / os.cpu_count():.2%}")


def service():
    costs = {"native": interrupt_cost(native()),
             "python": interrupt_cost([loads.INTERPRETERS["python"][0], HERE / "interrupted.py"])}
    table(f"The service's settings, in ms a second; an interrupt takes {1e3 * costs['native']:.0f}"
          f" µs, and in Python {1e3 * costs['python']:.0f}", "Load", "Samples a second",
          "Interrupts", "ktop", "Without `--record`", "Both, of the machine")
    service_row("redis, Python and Java",
                {"redis": loads.redis, "python": partial(loads.paths, "python"),
                 "java": partial(loads.vm_paths, "java", False)}, RECORDED, costs)
    service_row("Java and node, replaced",
                {kind: partial(loads.vm_paths, kind, True) for kind in ("java", "node")},
                RECORDED / 6, costs)
