"""Starting processes, and reading what they cost."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from harness.processes import thread_files

# Whoever runs the benchmark, their config files change neither ktop nor perf.
ENVIRONMENT = {**os.environ, "PERF_CONFIG": "/dev/null", "TERM": "xterm", "LC_ALL": "C.UTF-8"}


@contextlib.contextmanager
def running(argv, **popen):
    """Runs a program in a process group of its own, which ends with the context."""
    popen.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(list(map(str, argv)), env=ENVIRONMENT, start_new_session=True,
                          **popen) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def cpu_seconds(pid):
    """Of all of a process's threads, ended ones too."""
    return time.clock_gettime(~pid << 3 | 2)


def megabytes(pid, field):
    """VmRSS or VmHWM."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def wake_ups(pid):
    """How often the threads that a process has now have gone to sleep."""
    return sum(int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])
               for status in thread_files(pid, "status").values())


def cpu_to_finish(argv):
    """The CPU seconds of a command and its children."""
    with running(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, argv)
    return usage.ru_utime + usage.ru_stime
