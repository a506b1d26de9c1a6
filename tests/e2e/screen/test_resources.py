"""Command lines, quotas and growing memory in the processes view, and the names that -G takes."""

import gzip
import re

import pytest

from harness import needs_sampling, needs_whole_system
from harness.processes import mover, remove_cgroup, wait_until

pytestmark = needs_sampling

SECRET = "--password=hunter2"


def test_a_title_is_on_the_screen_and_in_no_file(terminal, children, ktop):
    process = children.start(["perl", "-e", f"$0 = 'shop: UPDATE {SECRET} \\e[2J'; 1 while 1"])
    wait_until(lambda: SECRET in open(f"/proc/{process.pid}/cmdline").read(), "the title")
    terminal.start("--processes", "-e", "cpu-clock", "-d", 0.2, "-p", process.pid)
    terminal.until(rf"^shop: UPDATE {SECRET}|{process.pid} .* shop: UPDATE {SECRET}")
    terminal.resize(60, 24)
    terminal.until(rf"^shop: UPDATE {SECRET} ")
    terminal.resize(80, 24)
    terminal.press("w", "w", "w", "w")
    terminal.until(rf"Command line\n.* shop: UPDATE {SECRET} \S+\[2J$")
    for line in range(4):
        terminal.press("P", *["Down"] * line, "Enter")
        wait_until(lambda: len(list(ktop.home.glob("ktop-*"))) > line, "the saved file")
    terminal.press("q")
    terminal.until_exit(0)
    for saved in ktop.home.glob("ktop-*"):
        data = saved.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        assert b"shop" in data and b"hunter2" not in data


def test_a_long_title_keeps_its_end_and_leaves_room_for_figures(terminal, children):
    title = f"shop: {'user database host ' * 20}UPDATE waiting"
    process = children.start(["perl", "-e", f"$0 = '{title}'; 1 while 1"])
    terminal.start("--processes", "-e", "cpu-clock", "-d", 0.2, "-p", process.pid)
    terminal.until(rf"{process.pid} .* shop[…~][a-z ]*UPDATE waiting ")
    terminal.resize(200, 50)
    terminal.until(rf"RSS +Growth/s.*\n.*{process.pid} .* shop[…~][a-z ]*UPDATE waiting ")


@needs_whole_system
def test_a_quota_and_growth(terminal, workloads, cgroup, quota):
    burner = workloads.start("split", under=(*mover(cgroup), *quota))
    grower = workloads.start("incident", "sessions", under=mover(cgroup))
    terminal.start("--processes", "-e", "cpu-clock", "-d", 0.2, "--window", 1, "-G", cgroup)
    terminal.until(rf"Quota +Throttled.*\n(.*\n)*.* {burner.pid} .* split +0\.20 +[5-9]\d%")
    terminal.press("w", "w", "w")
    terminal.until(rf" {grower.pid} .* \+[\d.]+M$")
    terminal.until(rf" {burner.pid} .* 0$")


@needs_whole_system
def test_a_unit_and_a_container_by_name(ktop, workloads, cgroup, children):
    unit, container = f"{cgroup.name}-api", f"{int(cgroup.name.split('-')[-1]):08x}" * 8
    folders = {unit: cgroup / f"{unit}.service",
               container[:12]: cgroup / f"docker-{container}.scope"}
    for folder in folders.values():
        folder.mkdir()
    try:
        pids = {name: workloads.start("split", under=mover(folder)).pid
                for name, folder in folders.items()}
        for name, pid in pids.items():
            run = ktop.watch("--sort=pid", "-G", name).until_samples(20, pid=pid).stop()
            assert run.profile.values("pid") == {pid}
    finally:
        children.end_all()
        for folder in folders.values():
            remove_cgroup(folder)
    assert "running systemd unit or container id" in ktop.run("-G", unit, status=1).stderr


@needs_whole_system
def test_a_folder_of_version_1(ktop, workloads, cgroup, quota):
    if not quota:
        pytest.skip("needs the controller cpu in a hierarchy of version 1")
    alone = workloads.start("split", under=quota)
    run = ktop.watch("--sort=pid", "-G", quota[-1]).until_samples(20, pid=alone.pid).stop()
    assert run.profile.values("pid") == {alone.pid}
    assert re.search("follows the 1 process in it now", run.stderr)
