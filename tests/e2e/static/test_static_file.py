"""The static file, in a Debian 11 root and in one that has only busybox.

ktop runs in the root, and most workloads outside it, as if in a container.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, Ktop, needs_program, needs_root, needs_whole_system
from harness.interpreters import DEBIAN
from harness.processes import PATIENCE
from harness.workloads import SOURCES

sys.path.append(str(ROOT / "tests/vm"))
from packages import Apt  # noqa: E402

pytestmark = [
    pytest.mark.skipif(not os.environ.get("KTOP_TEST_STATIC"),
                       reason="slow: run `make test-static`"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="fetches amd64 packages"),
    needs_root, needs_whole_system]

ALICE, BOB, EVE, WATCHERS = range(3_800_001, 3_800_005)
CLOCK = "-e", "cpu-clock"

# The first module is Debian 11's, which needs its glibc. Without the files, nobody has a name.
ETC = {
    "nsswitch.conf": "passwd: compat systemd\ngroup: compat systemd\ninitgroups: compat\n",
    "passwd": "root:x:0:0::/root:/bin/sh\n" + "".join(
        f"{name}:x:{uid}:{uid}::/:/bin/sh\n"
        for name, uid in (("alice", ALICE), ("bob", BOB), ("eve", EVE))),
    "group": f"root:x:0:\nwatchers:x:{WATCHERS}:bob\n",
}

# The mounts end with the process.
ENTER = """#!/bin/sh
exec unshare --mount --propagation private sh -ec '
    for folder in /proc /sys /dev {home}; do
        mkdir -p {root}$folder
        mount --rbind $folder {root}$folder
    done
    exec chroot {root} {program} "$@"' sh "$@"
"""


@pytest.fixture(scope="module", params=["busybox", "debian-11"])
def root(request, binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "busybox":
        needs_program("busybox")
        (folder / "bin").mkdir()
        shutil.copy(shutil.which("busybox"), folder / "bin")
        (folder / "bin/sleep").symlink_to("busybox")
    else:
        files = Apt("bullseye").unpacked_root("bullseye-root", "?essential", "python3-minimal")
        shutil.copytree(files, folder, symlinks=True, dirs_exist_ok=True)
    folder.chmod(0o755)
    shutil.copy(binary, folder / "ktop")
    return folder


def entering(root, home, program):
    script = home / f"enter-{Path(program).name}"
    script.write_text(ENTER.format(root=root, home=home, program=program))
    script.chmod(0o755)
    return script


@pytest.fixture
def ktop(root, home, children):
    return Ktop(entering(root, home, "/ktop"), home, children)


@pytest.fixture
def users(root):
    (root / "etc").mkdir(exist_ok=True)
    for name, text in ETC.items():
        (root / "etc" / name).write_text(text)
    yield
    for name in ETC:
        (root / "etc" / name).unlink()


def only_in(name):
    return pytest.mark.parametrize("root", [name], indirect=True)


def test_it_is_one_small_hardened_file(binary):
    headers = subprocess.check_output(["readelf", "-hlSd", binary], text=True)
    assert not re.search(r"INTERP|NEEDED|\.symtab", headers)
    assert re.search(r"Type: +DYN", headers) and "GNU_RELRO" in headers
    assert binary.stat().st_size < 12 << 20


def test_every_library_has_its_licence():
    text = (ROOT / "build/static/ktop.licences").read_text()
    named = set(re.findall(r"^=+ Debian source package (\S+) \(", text, re.M))
    assert named >= {"glibc", "glib2.0", "elfutils", "libmicrohttpd", "zydis", "libpfm4", "ncurses"}
    assert "in no package" not in text and "GNU LESSER GENERAL PUBLIC LICENSE" in text


def test_stacks_are_unwound_and_named(ktop, workloads):
    split = workloads.start("split")
    profile = ktop.sample(*CLOCK, "--call-graph", "dwarf", "-p", split.pid, count=20,
                          where={"symbol": "ten"})
    assert {"sixty", "thirty", "main"} <= profile.values("symbol")


def test_python_has_names(ktop, workloads):
    python = workloads.start(Path(DEBIAN["python"]), "-B", SOURCES / "python/scenes.py", "names")
    ktop.sample(*CLOCK, "-p", python.pid, count=20, where={"dso": "[python]", "symbol": "spin"})


@only_in("debian-11")
def test_the_roots_own_python_has_names(ktop, root, home, workloads):
    python = workloads.start(entering(root, home, "/usr/bin/python3"), "-uBc",
                             "def spin():\n while True: pass\nprint('ready')\nspin()")
    ktop.sample(*CLOCK, "-p", python.pid, count=20, where={"dso": "[python]", "symbol": "spin"})


def test_node_has_names(ktop, children):
    needs_program("node")
    node = children.start(["node", "--no-turbo-inlining", SOURCES / "hot.js", PATIENCE * 1000])
    ktop.sample(*CLOCK, "-p", node.pid, count=20, where={"dso": "[node]", "symbol": "hotLoop"})


def test_java_has_names(ktop, workloads):
    needs_program(DEBIAN["java"])
    java = workloads.start(Path(DEBIAN["java"]), "-XX:-UsePerfData", "-XX:-Inline",
                           SOURCES / "Hot.java")
    ktop.sample(*CLOCK, "-p", java.pid, count=20, where={"dso": "[java]", "symbol": "Hot.hotLoop"})


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-kitty", "vt100"])
def test_the_screen_draws_and_annotates(terminal, workloads, term):
    divider = workloads.start("divider")
    terminal.start(*CLOCK, "-d", 0.2, "-p", divider.pid, before=f"export TERM={term}")
    terminal.until(r"Symbol\n.* divide$")
    terminal.press("a")
    terminal.until(r"│ +div +%r")
    terminal.press("Escape")
    terminal.until(r"Symbol\n.* divide$")
    terminal.press("q")
    terminal.until_exit(0)


@pytest.mark.parametrize("locale, shown", [("en_US.UTF-8", "合計"), ("ja_JP.eucJP", r"\xe5\x90")])
def test_the_locales_name_alone_decides_on_utf8(terminal, workloads, locale, shown):
    python = workloads.start(Path(DEBIAN["python"]), "-B", SOURCES / "python/scenes.py", "names")
    terminal.start(*CLOCK, "-g", "-d", 0.2, "-p", python.pid, before=f"export LC_ALL={locale}")
    terminal.find(shown)
    if locale.endswith("UTF-8"):
        terminal.press("/", "合", "Enter")
        terminal.until("größe", present=False)
        terminal.until(r"%.* 合計$")


def test_an_unknown_terminal_is_refused(terminal):
    terminal.start(*CLOCK, "--", "sleep", 1, before="export TERM=unheard-of")
    terminal.until("cannot draw on a terminal of type TERM=unheard-of")


def test_a_user_is_found_in_the_files(ktop, workloads, users):
    alices = workloads.start("split", under=["setpriv", f"--reuid={ALICE}", "--pdeathsig=KILL"])
    profile = ktop.sample(*CLOCK, "-u", "alice", "--sort", "pid", count=20, env={"HOME": None})
    assert profile.values("pid") == {alices.pid}
    assert "no such user" in ktop.run("-u", "mallory", status=2).stderr


def test_listen_serves_those_who_are_allowed(ktop, users):
    run = ktop.start(*CLOCK, "--listen", 0, "--listen-allow", "alice,@watchers", "-d", 0.1,
                     "--", "sleep", PATIENCE)
    run.until(lambda: "listening" in run.stderr, "the address")
    url = re.search(r"http://127.0.0.1:\d+", run.stderr)[0] + "/metrics"

    def get(uid):
        return subprocess.run(["busybox", "wget", "-qO-", "-Y", "off", url], user=uid, group=uid,
                              extra_groups=[], capture_output=True, text=True, timeout=PATIENCE)

    assert "# TYPE ktop_" in get(ALICE).stdout and "# TYPE ktop_" in get(BOB).stdout
    assert "403" in get(EVE).stderr
    run.stop(status=None)


def test_vendors_events_are_known(ktop):
    run = ktop.run("-e", "mem_load_retired.l3_mis", "--", "sleep", 0, status=None,
                   env={"LIBPFM_FORCE_PMU": "skl"})
    assert "did you mean 'mem_load_retired.l3_miss'?" in run.stderr


@pytest.mark.parametrize("folder", ["usr/lib64", "usr/lib/x86_64-linux-gnu"])
@only_in("busybox")
def test_a_library_to_probe_is_found_by_its_name(ktop, root, workloads, folder):
    (root / folder).mkdir(parents=True)
    shutil.copy(workloads.build("split"), root / folder / "libsplit.so.1")
    said = ktop.run("-x", "libsplit", "--probe", "absent", "--", "sleep", 0, status=None).stderr
    shutil.rmtree(root / "usr")
    assert "absent" in said and "libsplit.so.1" in said


def test_debuginfod_is_said_to_be_left_out(ktop):
    run = ktop.run(*CLOCK, "--debuginfod", "--", "sleep", 0)
    assert "--debuginfod is ignored: a static ktop lacks it" in run.stderr
