"""How long it takes to leave each phase, and to answer a key while a query runs."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import time

import loads
from common import KTOP, bytes_within, on_a_terminal, row, table
from harness.stalled_server import StalledServer
from loads import BUILD, QUIET
from many_stacks import profiles
from measure import running
from parts.stacks import SIZES, settle

PATIENCE = 5
FOLDER = BUILD / "leaving"
PROGRAM = os.path.abspath(KTOP)
SCREEN = ["--tui", "--history=256M", "--window=1h"]

# The parts of a whole run's time after which the signal is sent.
MOMENTS = 0.3, 0.7, 0.95


def time_to_end(process, leave, master=None):
    """Seconds, or None if it had ended before."""
    if process.poll() is not None:
        return None
    end = os.pidfd_open(process.pid)
    start = time.monotonic()
    leave()
    while (left := start + PATIENCE - time.monotonic()) > 0:
        ready = select.select([end, *filter(None, [master])], [], [], left)[0]
        if end in ready:
            break
        if ready:
            os.read(master, 65536)
    os.close(end)
    return time.monotonic() - start


def worst(*times):
    seconds = max(filter(None, times), default=None)
    if seconds is None:
        return "ended first"
    return f"over {PATIENCE} s" if seconds >= PATIENCE else f"{1e3 * seconds:.0f}"


def signalled(argv, after, **popen):
    with running(argv, **{**QUIET, **popen}) as process:
        time.sleep(after)
        return time_to_end(process, lambda: process.send_signal(signal.SIGINT))


def throughout(argv):
    start = time.monotonic()
    with running(argv, **QUIET) as process:
        process.wait()
    whole = time.monotonic() - start
    return worst(*(signalled(argv, moment * whole) for moment in MOMENTS))


def quit_screen(flags, after, *keys):
    """With keys, it first waits for the whole input, and for each but the last."""
    with contextlib.chdir(FOLDER), on_a_terminal([PROGRAM, *flags]) as (process, master):
        for index, key in enumerate(keys):
            settle(process, master, 0.15 if index else 1)
            os.write(master, key)
        bytes_within(master, after)
        return worst(time_to_end(process, lambda: os.write(master, b"q"), master))


def with_inputs(count):
    now, before = profiles(count), profiles(count, "before")
    data, to_file = ["--input", now["data"]], ["-o", FOLDER / "out"]
    perf_report = ["perf", "report", "--stdio", "-i", now["data"]]
    return {
        "perf.data to html": throughout([KTOP, *data, "--format=html", *to_file]),
        "folded to `-E 0`": throughout([KTOP, "--input", now["folded"], "-E0", *to_file]),
        "pprof with `--baseline`": throughout([KTOP, "--input", now["pb.gz"], "--baseline",
                                               before["pb.gz"]]),
        "`perf report`, after a second":
            worst(signalled(perf_report, 1)) if shutil.which("perf") else "absent",
        "`--listen`, reading": worst(signalled([KTOP, *data, "--listen", 0], 0.1)),
        "`q`, reading": quit_screen([*SCREEN, "--input", now["folded"]], 0.05),
        "`q`, in a query": quit_screen([*SCREEN, *data], 0.01, b"b2v"),
        "`q`, saving": quit_screen([*SCREEN, *data], 0.3, b"P\033OB\033OB", b"\r"),
    }


def with_stalls(load, server):
    program = shutil.copy(BUILD / "maze", FOLDER)
    subprocess.run(["strip", program], check=True)
    live = [KTOP, *load.target]
    yield "a live report", signalled([*live, "-g"], 1.5)
    yield "`--why`", signalled([*live, "--why"], 1.5)
    yield "`--listen`", signalled([*live, "--listen", 0], 1.5)
    yield "`--record`", signalled([*live, "--record", FOLDER / "recording"], 1.5)
    yield "a silent pipe", signalled([KTOP, "--input", "-"], 0.3, stdin=subprocess.PIPE)
    yield "a reader that takes nothing", signalled([*live, "-g", "-E0", "-d", 0.2], 1.5,
                                                   stdout=subprocess.PIPE)
    for title, flags in ("a probe", []), ("`--dry-run`", ["--dry-run"]):
        yield f"{title}, debuginfod silent", signalled(
            [KTOP, "-x", program, "--probe", "main", server.flag, *flags], 0.5)
    with running([program, BUILD / "maze.count"]) as stripped:
        yield "live names, debuginfod silent", signalled(
            [KTOP, "-p", stripped.pid, server.flag], 1.5)


def leaving():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    table("From SIGINT or `q` until the process is gone, with an input: ms", "Phase",
          *(f"{count:,} stacks" for count in SIZES))
    columns = [with_inputs(count) for count in SIZES]
    for title in columns[0]:
        row(title, *(column[title] for column in columns))

    table("The same for live runs and for work that never ends", "Phase", "ms")
    with loads.maze() as load, contextlib.closing(StalledServer()) as server:
        for title, seconds in with_stalls(load, server):
            row(title, worst(seconds))
        row("`q`, live", quit_screen(["-g", *load.target], 1.5))
    shutil.rmtree(FOLDER)


def time_answers(path):
    """For each key, until the terminal gets something; and for a burst, until ktop rests."""
    with on_a_terminal([KTOP, *SCREEN, "--input", path]) as (process, master):
        select.select([master], [], [])
        settle(process, master, 1)
        answers = []
        for key in b"2v3Kc1T3b2":
            start = time.monotonic()
            os.write(master, bytes([key]))
            select.select([master], [], [], PATIENCE)
            answers.append(time.monotonic() - start)
            settle(process, master)
        start = time.monotonic()
        os.write(master, b"b" + b"3K2vT" * 4)
        return worst(*answers), f"{1e3 * (settle(process, master) - start):.0f}"


def answers():
    table("Keys on many stacks: ms", "Stacks", "Slowest first answer", "21 keys at once, all done")
    for count in SIZES:
        row(f"{count:,}", *time_answers(profiles(count)["data"]))
