"""What a process may put where ktop looks for its JIT map, debug files and source."""

import os
import platform
import shutil
import stat
import struct
import time
from pathlib import Path

import pytest

from harness import NOBODY, needs_root, needs_sampling, wait_until
from harness.binaries import LIBRARY, NO_BUILD_ID, install, spinner, split, tool
from harness.elf_patching import Elf, capped

pytestmark = [needs_sampling, needs_root]

TERABYTE = 1 << 40


def give(path):
    os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid, follow_symlinks=False)
    return path


def hide(path, contents):
    secret = path.with_name(path.name + ".secret")
    secret.write_bytes(contents)
    secret.chmod(0o600)
    return secret


def as_fifo(path, contents):
    os.mkfifo(path)
    give(path)


def as_device(path, contents):
    os.mknod(path, stat.S_IFCHR | 0o666, os.stat("/dev/zero").st_rdev)
    give(path)


def as_hole(path, contents):
    with open(path, "wb") as file:
        file.write(contents[:64])
        file.truncate(TERABYTE)
    give(path)


def as_symlink(path, contents):
    path.symlink_to(hide(path, contents))
    give(path)


def as_hard_link(path, contents):
    os.link(hide(path, contents), path)


def as_private(path, contents):
    hide(path, contents).rename(path)


def as_it_should_be(path, contents):
    path.write_bytes(contents)
    give(path)


TRAPS = [as_fifo, as_device, as_hole, as_symlink, as_hard_link]


def visit(ktop, workloads, libraries, *args):
    """Returns once each has been at work."""
    workload = workloads.start("plugin_loop", 1 << 40, *libraries, user=NOBODY)
    run = ktop.watch("-p", workload.pid, *args, under=capped(ktop))
    workload.go()
    return run.until(lambda: all(run.profile.samples(dso=path.name) > 10 for path in libraries),
                     "samples in each")


@pytest.mark.parametrize("identity", [(), NO_BUILD_ID], ids=["build-id", "checksum"])
def test_debug_links(ktop, workloads, home, identity):
    stripped = split(spinner(workloads, "alpha", *LIBRARY, *identity), home / "stripped",
                     home / "names", link=True)
    libraries = []
    for index, trap in enumerate([*TRAPS, as_it_should_be]):
        # With a size of its own, it shares no names with the others.
        libraries.append(give(install(stripped, home / str(index) / trap.__name__)))
        os.truncate(libraries[-1], stripped.stat().st_size + index)
        trap(home / str(index) / "names", (home / "names").read_bytes())
        if identity == ():
            elf = Elf(libraries[-1])
            mark = elf.read(".note.gnu.build-id")[16:]
            for path in libraries[-1], *libraries[-1].parent.glob("names*"):
                if path.is_file() and path.stat().st_size < TERABYTE:
                    path.write_bytes(path.read_bytes().replace(mark, bytes([index + 1]) * 20))
    profile = visit(ktop, workloads, libraries).until_samples(1, symbol="alpha").stop().profile
    assert profile.values("dso", symbol="alpha") == {"as_it_should_be"}


def test_links_to_the_file_of_dwz(ktop, workloads, home):
    library = spinner(workloads, "alpha", *LIBRARY, *NO_BUILD_ID)
    copy, twin = install(library, home / "copy"), install(library, home / "twin")
    tool("dwz", "-m", home / "common", copy, twin)
    libraries = []
    for trap in *TRAPS, as_private, as_it_should_be:
        elf, common = Elf(copy), home / f"{trap.__name__}.common"
        trap(common, (home / "common").read_bytes())
        build_id = elf.read(".gnu_debugaltlink").split(b"\0", 1)[1]
        elf.replace(".gnu_debugaltlink", bytes(common) + b"\0" + build_id)
        libraries.append(give(elf.write(home / trap.__name__)))
        if trap in (as_fifo, as_private):
            # libdw takes this name for the same section, and would follow the link by itself.
            elf.rename(".gnu_debugaltlink", ".zgnu_debugaltlink")
            libraries.append(give(elf.write(home / f"{trap.__name__}_in_disguise")))
    run = visit(ktop, workloads, libraries, "--inline").until_samples(1, symbol="burn").stop()
    assert run.profile.values("dso", symbol="burn") == {"as_it_should_be"}
    assert "does not answer" not in run.stderr


def test_source_paths(ktop, workloads, home):
    stand_in = b"/" + b"x" * 200
    library = spinner(workloads, "alpha", *LIBRARY, *NO_BUILD_ID,
                      f"-fdebug-prefix-map={Path(__file__).resolve().parents[2]}/workloads="
                      f"{stand_in.decode()}")
    libraries = []
    for trap in *TRAPS, as_private, as_it_should_be:
        folder = home / f"{trap.__name__}.source"
        folder.mkdir(0o755)
        trap(folder / "workload.h", f"text of {trap.__name__}\n".encode() * 200)
        elf = Elf(library)
        elf.data = elf.data.replace(stand_in, bytes(folder).rjust(len(stand_in), b"/"))
        libraries.append(give(elf.write(home / trap.__name__)))
    workload = workloads.start("plugin_loop", 1 << 40, *libraries, user=NOBODY)
    workload.go()
    run = ktop.start("-p", workload.pid, "-d", 0.3, "--sym-annotate", "alpha", under=capped(ktop))
    run.until(lambda: "text of as_it_should_be" in run.stdout and
              all(str(path) in run.stdout for path in libraries), "each listing").stop()
    assert run.stdout.count("text of") == run.stdout.count("text of as_it_should_be")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="generates x86-64 code")
def test_jit_maps_and_dumps(ktop, workloads, home):
    traps = [*TRAPS, as_it_should_be]
    jits = [workloads.start("jit", user=NOBODY) for _ in range(len(traps) + 2)]
    maps = [Path(f"/tmp/perf-{jit.pid}.map") for jit in jits]
    try:
        for trap, path in zip(traps, maps):
            trap(path, f"10000100 100 {trap.__name__}".ljust(70).encode() + b"\n")
        # A dump must be mapped, so it can only be huge. The last map grows without end.
        dump = home / f"jit-{jits[-2].pid}.dump"
        as_hole(dump, struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 0, time.monotonic_ns(), 0))
        jits[-2].process.stdin.write(f"map {dump}\n".encode())
        as_it_should_be(maps[-1], b"")
        run = ktop.watch("-p", ",".join(str(jit.pid) for jit in jits), under=capped(ktop))
        for index, jit in enumerate(jits):
            jit.process.stdin.write(f"run 1 60 jit{index}\n".encode())

        def all_have_run():
            os.truncate(maps[-1], maps[-1].stat().st_size + (20 << 20))
            return len(run.profile.values("comm", dso="[jit]")) == len(jits) and \
                any("should" in name for name in run.profile.values("symbol"))
        wait_until(all_have_run, "samples of each")
        names = {name.strip() for name in run.stop().profile.values("symbol", dso="[jit]")}
        assert names == {"[unknown]", "as_it_should_be"}
    finally:
        for path in maps:
            path.unlink(missing_ok=True)
            path.with_name(path.name + ".secret").unlink(missing_ok=True)


def test_a_link_does_not_lead_out_of_the_root(ktop, workloads, home):
    root = home / "root"
    program = spinner(workloads, "alpha", "-static")
    split(program, root / "spinner", home / "names", link=True)
    (root / "names").symlink_to("../names")
    (root / ".debug").symlink_to(home)
    workload = workloads.start(Path("/spinner"), under=[shutil.which("chroot"), root])
    run = ktop.watch("-p", workload.pid)
    workload.go()
    assert not run.until_samples(40, dso="spinner").stop().profile.samples(symbol="alpha")
