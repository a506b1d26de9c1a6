"""A reader or a terminal that stalls costs no samples."""

import fcntl
import os
import select
import subprocess
import termios
import time

from harness import Profile, needs_sampling, parse_json, wait_until

pytestmark = needs_sampling

# Far less than the stall, so that a collector that waited for the display would lose samples.
SMALL_RING = ("-m", "32K")
STALL = 2


def test_a_stalled_reader_loses_no_samples(ktop, workloads):
    split = workloads.start("split")
    run = ktop.start("--format=json", "-d", 0.02, "-p", split.pid, *SMALL_RING, "--duration",
                     STALL + 1, stdout=subprocess.PIPE)
    fcntl.fcntl(run.process.stdout, fcntl.F_SETPIPE_SZ, 4096)
    time.sleep(STALL)
    profile = Profile(parse_json(run.process.stdout.read().decode()))
    assert len(profile.reports) == (STALL + 1) / 0.02
    assert profile.total("lost") == 0 < profile.samples(symbol="sixty")


def test_a_stalled_terminal_loses_no_samples(ktop, workloads):
    split = workloads.start("split")
    master, terminal = os.openpty()
    run = ktop.start("-d", 0.02, "--window", 60, "-p", split.pid, *SMALL_RING, stdin=terminal,
                     stdout=terminal, env={"TERM": "xterm", "LINES": 24, "COLUMNS": 120})

    def read_until(text):
        seen = bytearray()

        def has_come():
            if select.select([master], [], [], 0)[0]:
                seen.extend(os.read(master, 65536))
            return text in seen

        wait_until(has_come, text)
        return seen

    read_until(b"sixty")
    termios.tcflow(terminal, termios.TCOOFF)
    time.sleep(STALL)
    termios.tcflow(terminal, termios.TCOON)
    os.write(master, b"i")
    assert b"are lost" not in read_until(b"missing")
    os.write(master, b"q")
    run.wait()
    os.close(master)
    os.close(terminal)
