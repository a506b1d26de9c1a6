"""The systemd unit: its own command, capabilities, limit and filter, applied without systemd."""

import os
import platform
import re
import resource
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (NOBODY, ROOT, needs_program, needs_whole_system, paranoid_level, parse_json,
                     wait_until)
from harness.binaries import LIBRARY, build_id_path, install, spinner, split, tool

UNIT = (ROOT / "config/dist/ktop.service.in").read_text()
CAP_SYS_ADMIN = 1 << 21
AS_NOBODY = f"setpriv --pdeathsig=KILL --reuid={NOBODY.pw_uid} --regid={NOBODY.pw_gid} " \
            "--clear-groups"


def values(key):
    return re.findall(rf"^{key}=(.*)$", UNIT.replace("\\\n", " "), re.M)


def allowed_calls():
    """Each line adds to the filter, or with a ~ takes from it."""
    listing = tool("systemd-analyze", "syscall-filter", "--no-pager", stderr=subprocess.DEVNULL)
    groups = {name: re.findall(r"^ +([@\w-]+)$", members, re.M)
              for name, members in re.findall(r"^(@\S+)\n((?: .*\n)+)", listing, re.M)}

    def expand(names):
        return {call for name in names
                for call in (expand(groups[name]) if name in groups else [name])}

    allowed = set()
    for line in values("SystemCallFilter"):
        calls = expand(line.lstrip("~").split())
        allowed = allowed - calls if line.startswith("~") else allowed | calls
    return allowed


def test_systemd_accepts_the_unit(binary, home):
    needs_program("systemd-analyze")
    unit = home / "ktop.service"
    unit.write_text(UNIT.replace("@BINDIR@", str(binary.parent)))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True,
                            text=True)
    assert result.returncode == 0 and "ktop" not in result.stderr, result.stderr
    assert values("AmbientCapabilities") == values("CapabilityBoundingSet")
    assert not allowed_calls() & {"ptrace", "process_vm_writev", "pidfd_getfd", "mount",
                                  "open_by_handle_at", "syslog"}


def test_the_unit_follows_its_folders_rule_and_can_only_read_the_clock():
    needs_program("systemd-analyze")
    assert "--keep" not in values("ExecStart")[0]
    assert {"adjtimex", "clock_adjtime"} <= allowed_calls() and not values("ProtectClock")
    assert "CAP_SYS_TIME" not in values("CapabilityBoundingSet")[0]
    assert not allowed_calls() & {"clock_settime", "settimeofday"}


def start_hard_cases(workloads, home):
    """Another user's programs. Returns the names that they spin in, and a file to remove."""
    secret = install(spinner(workloads, "private"), home / "private/spinner")
    os.chown(secret.parent, NOBODY.pw_uid, -1)
    secret.parent.chmod(0o700)
    workloads.start(secret, user=NOBODY).go()

    library = install(spinner(workloads, "deleted", *LIBRARY), home / "lib.so")
    tool("gcc", library, "-o", home / "caller")  # even main() is the library's
    workloads.start(home / "caller", user=NOBODY).go()
    library.unlink()

    # Only the container has the program, and its debug file lies behind a symbolic link.
    inside, stripped = home / "inside", home / "stripped"
    inside.mkdir()
    source = spinner(workloads, "contained")
    split(source, stripped, home / "debug")
    link = "/" + build_id_path(source)
    script = (f"mount -t tmpfs none {inside}; cp {stripped} {home}/debug {inside}; "
              f"mount -t tmpfs none /usr/lib/debug; mkdir -p {Path(link).parent}; "
              f"ln -s {inside}/debug {link}; exec {AS_NOBODY} {inside}/stripped")
    workloads.start(Path("/bin/sh"), "-ec", script, under=["unshare", "--mount"]).go()

    jit = workloads.start("jit", user=NOBODY)
    jit_map = Path(f"/tmp/perf-{jit.pid}.map")
    jit_map.write_text("10000100 100 generated\n")
    os.chown(jit_map, NOBODY.pw_uid, -1)
    jit_map.chmod(0o600)
    jit.process.stdin.write(b"run 1 600000 jit\n")
    workloads.start("zeroes", user=NOBODY)
    return {"private", "deleted", "contained", "generated"}, jit_map


def start_as_the_unit(ktop, stranger, state, *more):
    """Also lists the system calls, in HOME/calls."""
    capabilities = values("AmbientCapabilities")[0].split()
    sets = ",".join(["-all", *("+" + name.lower().removeprefix("cap_") for name in capabilities)])
    command = values("ExecStart")[0].replace("${STATE_DIRECTORY}", str(state))
    before, args = map(shlex.split, command.replace("$$", "$").replace("$MORE_FLAGS", "")
                       .split("@BINDIR@/ktop"))
    locked = min(int(values("LimitMEMLOCK")[0].removesuffix("M")) << 20,
                 resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % 2**64)
    state.mkdir(mode=0o700)
    os.chown(state, stranger.pw_uid, stranger.pw_gid)
    # LeakSanitizer cannot stop a process that strace holds.
    return ktop.start(*args, *more, env={"LSAN_OPTIONS": "detect_leaks=0"}, under=[
        "prlimit", f"--memlock={locked}", "strace", "-Dfqq", "-o", ktop.home / "calls",
        "setpriv", "--pdeathsig=KILL", f"--reuid={stranger.pw_uid}", f"--regid={stranger.pw_gid}",
        "--clear-groups", "--no-new-privs", f"--bounding-set={sets}", f"--inh-caps={sets}",
        f"--ambient-caps={sets}", *before])


def names_in(reports):
    """A name of the kernel's counts as [kernel]."""
    return {"[kernel]" if row["dso"] == "[kernel]" and row["symbol"][0].isalpha() else row["symbol"]
            for report in reports for row in report["rows"] if row["symbol"] != "[kernel]"}


@needs_whole_system
@pytest.mark.skipif(platform.machine() != "x86_64", reason="generates x86-64 code")
def test_the_units_rights_name_everything(ktop, workloads, home, stranger, request):
    needs_program("strace")
    if subprocess.run(["unshare", "--mount", "test", "-d", "/usr/lib/debug"]).returncode:
        pytest.skip("needs namespaces and /usr/lib/debug")
    wanted, jit_map = start_hard_cases(workloads, home)
    request.addfinalizer(jit_map.unlink)
    if Path("/proc/sys/kernel/kptr_restrict").read_text() < "2":
        wanted.add("[kernel]")

    run = start_as_the_unit(ktop, stranger, home / "state", "--format=json", "-E", 0, "-d", 0.2)
    run.until(lambda: wanted <= names_in(parse_json(run.stdout)), wanted)
    permitted = re.search(r"CapPrm:\t(\w+)", Path(f"/proc/{run.pid}/status").read_text())[1]
    assert bool(int(permitted, 16) & CAP_SYS_ADMIN) == (paranoid_level() > 2)
    run.stop(signal.SIGTERM)
    assert any((home / "state").glob("*.gz"))

    calls = wait_until(lambda: (home / "calls").read_text().partition(f'execve("{ktop.path}"')[2],
                       "the list of system calls")
    # Without its capability, this one fails as it does under the filter.
    assert set(re.findall(r"^\d+ +(\w+)\(", calls, re.M)) - allowed_calls() <= {"setgroups"}


@needs_whole_system
def test_the_manuals_log_survives_a_restart(ktop, home, stranger):
    needs_program("strace")
    logs = home / "logs"
    logs.mkdir(mode=0o700)
    os.chown(logs, stranger.pw_uid, stranger.pw_gid)
    flags, = re.findall(r'MORE_FLAGS=(--append .*)"', (ROOT / "docs/servers.md").read_text())
    for state in "first", "second":
        start_as_the_unit(ktop, stranger, home / state, "--duration", 0.1,
                          *flags.replace("/var/log/ktop", str(logs)).split()).wait()
    assert len(parse_json((logs / "ktop.json").read_text())) == 2
    calls = (home / "calls").read_text().partition(f'execve("{ktop.path}"')[2]
    assert set(re.findall(r"^\d+ +(\w+)\(", calls, re.M)) - allowed_calls() <= {"setgroups"}
