"""Runs a command to its end, and tells what it took."""

import os
import subprocess
import time

from loads import BUILD, QUIET
from measure import running

PEAK = BUILD / "peak.txt"


def timed_run(argv, patience=3600, status=0):
    """Wall and CPU seconds, and peak megabytes; or None if it takes too long."""
    start = time.monotonic()
    # A child of this script starts with the script's peak, so a small program reports it.
    with running(["time", "-q", "-f", "%M", "-o", PEAK, "timeout", "-s", "KILL", patience, *argv],
                 **QUIET) as process:
        _, ended, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ended)
    wall = time.monotonic() - start
    if wall >= patience:
        return None
    if status is not None and process.returncode != status:
        raise subprocess.CalledProcessError(process.returncode, argv)
    return wall, usage.ru_utime + usage.ru_stime, int(PEAK.read_text()) / 1024
