"""Binaries on a file system that stops answering, or that shrink while they are read."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import needs_root, needs_sampling, needs_whole_system, state_of, wait_until
from harness.binaries import LIBRARY, NO_BUILD_ID, spinner
from harness.fuse import EVERYTHING, READ, Fuse
from harness.processes import until_it_has_run

pytestmark = [needs_sampling, needs_root]

READERS_MAX = 16
ENDLESS = 1 << 40


@pytest.fixture
def serve(ktop, children):
    """Asked for after `children`, so that it ends first and frees what hangs on it."""
    servers = []

    def start(files):
        servers.append(Fuse(ktop.home / f"fuse{len(servers)}", files, ktop.path))
        return servers[-1]
    yield start
    for server in servers:
        server.close()


def tour(workloads, serve, count):
    """A process that works in so many libraries of one file system."""
    library = spinner(workloads, "alpha", *LIBRARY, *NO_BUILD_ID).read_bytes()
    fuse = serve({f"lib{index}.so": library for index in range(count)})
    return fuse, workloads.start("plugin_loop", ENDLESS,
                                 *(fuse.folder / name for name in fuse.files))


def has_ended(pid):
    """Its main thread has, whatever the kernel does with the others."""
    return state_of(pid) is None


def test_many_files_that_hang_cost_only_their_own_names(ktop, workloads, serve):
    fuse, stuck = tour(workloads, serve, 40)
    late = workloads.start(spinner(workloads, "omega"))
    fuse.hung = EVERYTHING
    run = ktop.watch("-p", f"{stuck.pid},{late.pid}", "-g")
    stuck.go()
    run.until(lambda: len(fuse.held) >= READERS_MAX, "the loaders to hang")
    late.go()
    run.until_samples(1, symbol="omega").until_samples(1, dso="lib39.so", symbol="[unknown]")
    late.process.kill()
    assert len(os.listdir(f"/proc/{run.pid}/task")) < 2 * READERS_MAX
    assert not run.profile.samples(symbol="alpha")

    fuse.resume()
    run.until_samples(1, symbol="alpha").stop()


def test_batch_ends_its_output_while_reads_hang(ktop, workloads, serve):
    fuse, stuck = tour(workloads, serve, 2)
    fuse.hung = (READ,)
    run = ktop.start("-p", stuck.pid, "-d", 100, stdout=subprocess.PIPE)
    stuck.go()
    run.until(lambda: fuse.held, "a read to hang")
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: has_ended(run.pid), "ktop to end")
    assert re.search(rb"lib\d\.so +\[unknown\]", run.process.stdout.read())
    fuse.close()
    run.wait()


def test_the_screen_quits_while_files_hang(terminal, workloads, serve):
    fuse, stuck = tour(workloads, serve, 6)
    fuse.hung = EVERYTHING
    terminal.start("-p", stuck.pid, "-d", 0.2)
    stuck.go()
    terminal.until(r"lib\d\.so")
    wait_until(lambda: len(fuse.held) >= 6, "all to hang")
    time.sleep(1)  # A wait that is shorter is not called a hang.
    terminal.press("q")
    wait_until(lambda: has_ended(terminal.pid), "ktop to end")
    terminal.until_restored()
    terminal.until("a file system does not answer")
    fuse.close()
    terminal.until_exit(0)


def test_a_root_that_hangs_is_not_searched_for_others(ktop, workloads, serve):
    fuse = serve({"idler": spinner(workloads, "alpha", "-static").read_bytes()})
    idler = workloads.start(Path("/idler"), under=["chroot", fuse.folder])
    stripped = spinner(workloads, "omega", *LIBRARY, "-s")
    other = workloads.start("plugin_loop", ENDLESS, stripped)
    fuse.hung = EVERYTHING
    run = ktop.watch("-p", f"{idler.pid},{other.pid}")
    other.go()
    # Without its table, the function would be [unknown].
    run.until(lambda: any(name.startswith("spinner+0x") for name in run.profile.values("symbol")),
              "the other's functions")
    assert fuse.held


def test_a_binary_that_shrinks_while_it_is_read(ktop, workloads, serve):
    fuse = serve({"shrinking": spinner(workloads, "alpha", "-static").read_bytes()})
    workload = workloads.start(fuse.folder / "shrinking")
    other = workloads.start(spinner(workloads, "omega"))
    reads, seen = 3, []

    def shrink(name):
        seen.append(name)
        if len(seen) == reads:
            fuse.files[name] = fuse.files[name][:len(fuse.files[name]) // 4]
    fuse.before_read = shrink
    run = ktop.watch("-p", f"{workload.pid},{other.pid}", "-g", "--inline")
    workload.go()
    run.until(lambda: len(seen) >= reads, "the reads")
    other.go()
    run.until_samples(1, dso="spinner", symbol="burn").stop()


def late_kernel(ktop, workloads, serve):
    """A run with samples in the kernel, whose names wait for a file."""
    fuse = serve({"kallsyms": b"0 T nothing\n"})
    fuse.hung = (READ,)
    zeroes = workloads.start("zeroes")
    run = ktop.start("-p", zeroes.pid, "--format=json", "-d", 100, "--kallsyms",
                     fuse.folder / "kallsyms")
    run.until(lambda: fuse.held, "the read to hang")
    until_it_has_run(zeroes, 0.3)
    return fuse, zeroes, run


@needs_whole_system
def test_the_last_report_waits_longer_for_its_names(ktop, workloads, serve):
    fuse, zeroes, run = late_kernel(ktop, workloads, serve)
    zeroes.process.kill()
    time.sleep(1.5)  # Any other report would be out by now.
    fuse.resume()
    assert run.wait().profile.values("symbol", dso="[kernel]") - {"[kernel]"}
    assert "in time" not in run.stderr


@needs_whole_system
def test_names_that_come_too_late_are_explained(ktop, workloads, serve):
    fuse, _, run = late_kernel(ktop, workloads, serve)
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: has_ended(run.pid), "ktop to end")
    assert run.profile.values("symbol", dso="[kernel]") == {"[kernel]"}
    assert "[kernel] was not read in time" in run.stderr
    fuse.close()
    run.wait()
