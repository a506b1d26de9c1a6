"""Starting processes, waiting for them, and ending every one."""

import contextlib
import os
import pwd
import shutil
import subprocess
import time
from pathlib import Path

import pytest

# Only a failing test waits this long, so it can be generous enough for a loaded machine.
PATIENCE = int(os.environ.get("KTOP_TEST_PATIENCE", 30))

NOBODY = pwd.getpwnam("nobody")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def needs_program(name):
    """Skips the running test unless the program is installed."""
    if not shutil.which(name):
        pytest.skip(f"needs {name}")


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def wait_until(condition, what, timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def _read_each(folder, read):
    """What is listed in /proc may be gone when it is read, and is then left out."""
    found = {}
    for name in os.listdir(folder):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found[int(name)] = read(Path(folder, name))
    return found


def thread_files(pid, name):
    """The text of /proc/PID/task/TID/NAME, by tid."""
    return _read_each(f"/proc/{pid}/task", lambda task: (task / name).read_text())


def descriptors(pid, read=os.readlink):
    """read() of each link in /proc/PID/fd, by number."""
    return _read_each(f"/proc/{pid}/fd", read)


def mover(group):
    """A prefix that runs a command in the cgroup."""
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group]


def remove_cgroup(folder):
    """The children of a killed process die a moment after it."""
    wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text(), "an empty cgroup")
    folder.rmdir()


def cpu_seconds(pid):
    """Of its main thread."""
    user, system = Path(f"/proc/{pid}/task/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def until_it_has_run(workload, seconds):
    end = cpu_seconds(workload.pid) + seconds
    wait_until(lambda: cpu_seconds(workload.pid) >= end, "the workload to run")


class Children:
    """The processes of one test."""

    def __init__(self):
        self._processes = []

    def start(self, argv, user=None, **popen):
        """Like Popen. `user` is a passwd entry. The child dies even if pytest is killed."""
        setpriv = ["setpriv", "--pdeathsig=KILL"]
        if user:
            setpriv += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        popen.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen([*setpriv, "--", *map(str, argv)], **popen)
        self._processes.append(process)
        return process

    def end_all(self):
        while self._processes:
            with self._processes.pop() as process:
                process.kill()
