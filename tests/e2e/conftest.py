"""Fixtures for testing the real binary, $KTOP or build/test/ktop, on the real kernel."""

import contextlib
import ctypes
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import (Children, Ktop, Terminal, Workloads, needs_program,  # noqa: E402
                     needs_whole_system)
from harness.processes import mover, remove_cgroup, wait_until  # noqa: E402
from harness.sanitizer import BUILT, fail_on_reports  # noqa: E402
from harness.stalled_server import StalledServer  # noqa: E402

CLONE_NEWNS = 0x20000

# Their tests judge times and shares.
ALONE = {"sampling", "waiting", "why", "test_dump_growth.py"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test of the whole system would take another's workload for its own."""
    for item in items:
        if ALONE & {item.path.parent.name, item.path.name} or (
                needs_whole_system.mark in item.iter_markers()):
            item.add_marker("alone")


@pytest.fixture(scope="session", autouse=True)
def own_mounts():
    """perf mounts tracefs and leaves it there, so the tests keep their mounts to themselves."""
    if os.geteuid() == 0 and ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0:
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)


@pytest.fixture(scope="session")
def public_folder():
    """Unlike pytest's own temporary folders, this one is open to an unprivileged user."""
    with tempfile.TemporaryDirectory(prefix="ktop-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def binary(public_folder):
    """A copy that every user can run, and that a build in the meantime cannot change."""
    if not BUILT.exists():
        pytest.fail(f"{BUILT} is missing: run `make test-programs`, or set KTOP")
    copy = Path(shutil.copy(BUILT, public_folder / "ktop"))
    copy.chmod(0o755)
    return copy


@pytest.fixture(scope="session")
def sanitizer_reports(public_folder):
    """Ktop has them written beside the binary, so that none hides in a test's standard error."""
    folder = public_folder / "reports"
    folder.mkdir()
    folder.chmod(0o1777)
    yield folder
    fail_on_reports(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    fail_on_reports(sanitizer_reports)


@pytest.fixture
def home(public_folder):
    folder = Path(tempfile.mkdtemp(dir=public_folder, prefix="home-"))
    folder.chmod(0o755)
    return folder


@pytest.fixture
def children():
    processes = Children()
    yield processes
    processes.end_all()


@pytest.fixture
def ktop(binary, home, children):
    return Ktop(binary, home, children)


@pytest.fixture
def workloads(public_folder, children):
    return Workloads(public_folder, children)


@pytest.fixture
def stranger():
    """An unprivileged user who has no other processes, and so no locked memory either."""
    if os.geteuid() != 0:
        pytest.skip("needs root to become another user")
    uid = 3_000_000 + os.getpid()
    return pwd.struct_passwd(("stranger", "x", uid, uid, "", "/", "/bin/false"))


@pytest.fixture
def setuid_chain(workloads, home):
    """Makes a copy of the chain workload that is setuid to a user."""
    if os.statvfs(home).f_flag & os.ST_NOSUID:
        pytest.skip("needs a temporary folder that allows setuid")

    def make(user):
        copy = Path(shutil.copy(workloads.build("chain"), home / "chain"))
        os.chown(copy, user.pw_uid, -1)
        copy.chmod(0o4755)
        return copy
    return make


@pytest.fixture
def cgroup(children):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("needs a writable cgroup2 mount")
    folder = roots[0] / f"ktop-test-{os.getpid()}"
    folder.mkdir()
    yield folder
    children.end_all()
    remove_cgroup(folder)


@pytest.fixture
def quota(cgroup, children):
    """A prefix that limits a command in the test's cgroup to 0.2 cores, by cgroup v2 or else v1."""
    if (cgroup / "cpu.max").exists():
        (cgroup / "cpu.max").write_text("20000 100000")
        yield ()
        return
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [Path(mount[1]) for mount in mounts
             if mount[2] == "cgroup" and "cpu" in mount[3].split(",")]
    if not roots or not os.access(roots[0] / "cpu.cfs_quota_us", os.W_OK):
        pytest.skip("needs the cgroup controller cpu")
    folder = roots[0] / cgroup.name
    folder.mkdir()
    (folder / "cpu.cfs_quota_us").write_text("20000")
    yield mover(folder)
    children.end_all()
    wait_until(lambda: not (folder / "tasks").read_text(), "an empty cgroup")
    folder.rmdir()


@pytest.fixture
def stalled():
    with contextlib.closing(StalledServer()) as server:
        yield server


@pytest.fixture
def hung_disk(workloads, home):
    """An environment in which ktop waits for each file to reach the disk, while "hang" exists."""
    (home / "hang").touch()
    return {"LD_PRELOAD": workloads.build("fault_injector", ("-shared", "-fPIC"))}


@pytest.fixture
def terminal(ktop, children):
    needs_program("tmux")
    pane = Terminal(ktop, children)
    yield pane
    pane.end_job()


@pytest.fixture
def watch(terminal, workloads):
    """Shows the split workload, and returns it once its three functions are in order."""
    def start(*args, **options):
        workload = workloads.start("split")
        terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workload.pid, *args, **options)
        terminal.until(r"sixty\n.*thirty\n.*ten$")
        return workload
    return start
