"""Symbols that were split off a binary are found, checked, and fetched only when asked."""

import lzma
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness import NOBODY, needs_program, needs_root, needs_sampling, wait_until
from harness.binaries import (LIBRARY, NO_BUILD_ID, address_of, build_id, build_id_path, hottest,
                              install, spinner, split, tool)

pytestmark = needs_sampling

identities = pytest.mark.parametrize("identity", [(), NO_BUILD_ID], ids=["build id", "checksum"])


def nameless(program):
    return f"spinner+{address_of(program, 'alpha'):#x}"


def in_chroot(workloads, root, path="/bin/spinner"):
    return workloads.start(Path(path), under=["chroot", root])


def test_dynamic_symbols(ktop, workloads, home):
    tool("objcopy", "--strip-all", workloads.build("plugin", LIBRARY), home / "lib.so")
    assert ktop.follow(workloads.start("loader", home / "lib.so")).share("plugin_work") > 80


@identities
@pytest.mark.parametrize("place", ["spinner.debug", ".debug/spinner"])
def test_debuglink(ktop, workloads, home, identity, place):
    binary = split(spinner(workloads, "alpha", *identity), home / "spinner", home / place, True)
    assert hottest(ktop, workloads.start(binary)) == "alpha"


@identities
def test_debuglink_to_another_build(ktop, workloads, home, identity):
    program = spinner(workloads, "alpha", *identity)
    binary = split(program, home / "spinner", home / "spinner.debug", link=True)
    split(spinner(workloads, "omega", *identity), home / "other", home / "spinner.debug")
    assert hottest(ktop, workloads.start(binary)) == nameless(program)


@needs_root
@pytest.mark.parametrize("way", ["build id", "link", "symlink"])
def test_debug_file_inside_the_root(ktop, workloads, home, way):
    program, root = spinner(workloads, "alpha", "-static"), home / "root"
    place = {"build id": build_id_path(program), "link": "usr/lib/debug/bin/spinner.debug",
             "symlink": "store/names"}[way]
    split(program, root / "bin/spinner", root / place, link=way == "link")
    if way == "symlink":
        (root / build_id_path(program)).parent.mkdir(parents=True)
        (root / build_id_path(program)).symlink_to("/store/names")
    assert hottest(ktop, in_chroot(workloads, root)) == "alpha"


@needs_root
@pytest.mark.parametrize("mode", [0o755, 0o700], ids=["open", "closed"])
def test_a_symlink_shows_only_what_the_owner_may_read(ktop, workloads, home, mode):
    program = spinner(workloads, "alpha")
    binary = split(program, home / "spinner", home / "private/names", link=True)
    (home / "names").symlink_to("private/names")
    (home / "private").chmod(mode)
    assert hottest(ktop, workloads.start(binary, user=NOBODY)) == \
        ("alpha" if mode == 0o755 else nameless(program))


@needs_root
def test_a_debug_file_of_another_user(ktop, workloads, home):
    program = spinner(workloads, "alpha")
    binary = split(program, home / "spinner", home / "names", link=True)
    os.chown(home / "names", NOBODY.pw_uid, -1)
    assert hottest(ktop, workloads.start(binary)) == nameless(program)


@needs_root
def test_a_later_root_brings_the_debug_file(ktop, workloads, home):
    program = spinner(workloads, "alpha", "-static")
    binary = split(program, home / "full/bin/spinner", home / "full" / build_id_path(program))
    install(binary, home / "bare/bin/spinner")
    first = in_chroot(workloads, home / "bare")
    relay = workloads.start("spin_then_exec", "/usr/bin/env", "chroot", home / "full",
                            "/bin/spinner")
    first.go()
    run = ktop.watch("-p", f"{first.pid},{relay.pid}", "--sort", "pid,dso,symbol")
    run.until_samples(20, symbol=nameless(program))
    relay.go()
    relay.go()
    run.until_samples(20, symbol="alpha", pid=first.pid)


@pytest.mark.parametrize("state", ["whole", "cut short", "endless"])
def test_mini_debug_info(ktop, workloads, home, state):
    program = spinner(workloads, "alpha", "-rdynamic")
    binary = split(program, home / "spinner", home / "mini")
    tool("objcopy", "--strip-all", "--keep-symbol=alpha", home / "mini")
    padding = bytes(129 << 20 if state == "endless" else 0)
    packed = lzma.compress((home / "mini").read_bytes() + padding, preset=0)
    (home / "mini").write_bytes(packed[:-40] if state == "cut short" else packed)
    tool("objcopy", f"--add-section=.gnu_debugdata={home}/mini", binary)
    workload = workloads.start(binary)
    workload.go()
    # On a busy machine, the unpacking takes longer than a report waits.
    run = ktop.watch("--call-graph=fp", "--children", "-p", workload.pid)
    run.until_samples(40, symbol="alpha" if state == "whole" else nameless(program))
    assert run.stop().profile.values("symbol") >= {"main", "plugin_work"}


@pytest.mark.parametrize("way", ["build id", "unstripped", "another build"])
def test_symfs_has_the_symbols(ktop, workloads, home, way):
    program, symfs = spinner(workloads, "alpha"), home / "symfs"
    binary = split(program, home / "spinner",
                   symfs / build_id_path(program) if way == "build id" else home / "unused")
    if way != "build id":
        install(program if way == "unstripped" else spinner(workloads, "omega"),
                symfs / binary.relative_to("/"))
    assert hottest(ktop, workloads.start(binary), "--symfs", symfs) == \
        (nameless(program) if way == "another build" else "alpha")


@pytest.mark.parametrize("copy, name", [("alpha", "alpha"), ("omega", "[unknown]")])
def test_symfs_has_the_binary(ktop, workloads, home, copy, name):
    binary = install(spinner(workloads, "alpha"), home / "spinner")
    install(spinner(workloads, copy), home / "symfs" / binary.relative_to("/"))
    # ktop is stopped from before the program starts until it is gone.
    script = f"kill -STOP $PPID; {binary} 100; rm {binary}; kill -CONT $PPID"
    profile = ktop.profile("--symfs", home / "symfs", "--", "sh", "-c", script)
    assert profile.share(name, dso="spinner") > 90


def share_with_dwz(workloads, folder, name):
    """Two builds of spinner, whose common DWARF moves to FOLDER/common, which they call NAME."""
    copies = [install(spinner(workloads, work), folder / work) for work in ("alpha", "omega")]
    tool("dwz", "-m", folder / "common", "-M", name, *copies)
    return copies[0]


@pytest.mark.parametrize("way", ["absolute", "relative", "build id", "zlib", "zlib-gnu", "wrong"])
def test_dwz_and_compressed_dwarf(ktop, workloads, home, way):
    name = {"relative": "../common", "build id": "/nowhere"}.get(way, home / "common")
    whole = share_with_dwz(workloads, home, name)
    binary = split(whole, home / "spinner", home / ".debug/names", link=True)
    if way == "build id":
        install(home / "common", home / "symfs" / build_id_path(home / "common"))
    if way.startswith("zlib"):
        for path in home / ".debug/names", home / "common":
            tool("eu-elfcompress", "-q", "-t", way, path)
    if way == "wrong":
        common = (home / "common").read_bytes()
        (home / "common").write_bytes(
            common.replace(bytes.fromhex(build_id(home / "common")), bytes(20)))
    names = ktop.profile("--inline", "--symfs", home / "symfs", "--", binary, 100).values("symbol")
    assert any(name.startswith("burn") for name in names) == (way != "wrong"), names


@pytest.fixture
def debuginfod(children, home):
    """Starts a server for the files in a folder, and returns its URL."""
    def serve(folder, known):
        needs_program("debuginfod")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # Its first scan can miss a file, and the next one would be five minutes later.
        children.start(["debuginfod", "-p", port, "-d", ":memory:", "-c", 1, "-t", 1, "-F", folder],
                       env={"PATH": os.environ["PATH"], "HOME": str(home)},
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        url = f"http://127.0.0.1:{port}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def serves(path):
            try:
                return direct.open(f"{url}/buildid/{build_id(path)}/debuginfo").read()
            except OSError:
                return None

        wait_until(lambda: all(map(serves, known)), "debuginfod to index its files")
        return url

    return serve


@pytest.mark.parametrize("given", ["flag", "environment"])
def test_debuginfod(ktop, workloads, home, debuginfod, given):
    binary = split(spinner(workloads, "alpha"), home / "spinner", home / "served/names")
    url = debuginfod(home / "served", [binary])
    task = workloads.start(binary)
    task.go()
    flag, env = (f"--debuginfod={url}", {}) if given == "flag" else \
        ("--debuginfod", {"DEBUGINFOD_URLS": url})
    ktop.watch("-p", task.pid, flag, env=env).until_samples(20, symbol="alpha").stop()
    assert (home / ".cache/debuginfod_client" / build_id(binary) / "debuginfo").exists()


def test_debuginfod_brings_dwarf_and_its_shared_part(ktop, workloads, home, debuginfod):
    whole = share_with_dwz(workloads, home / "served", "/nowhere")
    tool("objcopy", "--strip-debug", whole, home / "spinner")
    url = debuginfod(home / "served", [whole, home / "served/common"])
    task = workloads.start(home / "spinner")
    task.go()
    run = ktop.watch("-p", task.pid, f"--debuginfod={url}", "--inline")
    run.until(lambda: any(name.startswith("burn") for name in run.profile.values("symbol")),
              "an inlined function").stop()


def test_a_stalled_server_holds_up_nothing(ktop, workloads, home, stalled):
    # More files than there are threads to load them.
    programs = [spinner(workloads, "alpha", f"-Wl,--build-id=0x{n:040}") for n in range(1, 7)]
    tasks = [workloads.start(split(program, home / f"{n}/spinner", home / "unused"))
             for n, program in enumerate(programs)]
    last = workloads.start(spinner(workloads, "omega"))
    run = ktop.watch("-p", ",".join(str(task.pid) for task in [*tasks, last]),
                     stalled.flag, "--sort", "pid,dso,symbol")
    for task in tasks:
        task.go()
        run.until_samples(1, pid=task.pid, symbol=nameless(programs[0]))
        task.process.kill()
    run.until(stalled.was_called, "a request")
    last.go()
    run.until_samples(20, symbol="omega").stop()


def test_the_environment_alone_causes_no_request(ktop, workloads, home, stalled):
    program = spinner(workloads, "alpha")
    task = workloads.start(split(program, home / "spinner", home / "unused"))
    assert hottest(ktop, task, "--inline", env={"DEBUGINFOD_URLS": stalled.url}) == \
        nameless(program)
    assert not stalled.was_called()
    assert not (home / ".cache").exists()
