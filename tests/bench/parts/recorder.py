"""What `--record` costs, beside `perf record`."""

import contextlib
import shutil
import signal
import time

import loads
from common import KTOP, RECORDED, WARM_UP, row, table
from loads import BUILD
from measure import cpu_seconds, running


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
