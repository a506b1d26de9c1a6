"""A cgroup for loads, so that a profiler sees all of them and nothing else."""

import contextlib
import os
from pathlib import Path

from harness.processes import remove_cgroup


@contextlib.contextmanager
def cgroup():
    """Yields its folder. Enter it before the loads, which must end first."""
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    root = next(Path(mount[1]) for mount in mounts if mount[2] == "cgroup2")
    folder = root / f"ktop-bench-{os.getpid()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        remove_cgroup(folder)


def join(folder, pid):
    (folder / "cgroup.procs").write_text(str(pid))
