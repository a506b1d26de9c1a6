"""Which rule a recorded folder is kept by, and what ktop says of the files that it deletes."""

import itertools
import os
import re
import socket
import subprocess
import time

import pytest

from harness import NOBODY, needs_root, needs_sampling
from harness.fake_recording import NIGHT, Recorded

pytestmark = needs_sampling

HOST = re.sub(r"^[^A-Za-z0-9]|[^A-Za-z0-9.-]", "_", socket.gethostname())
MB = 1 << 20
DAY = 86400


@pytest.fixture
def folder(home):
    (home / "rec").mkdir()
    return home / "rec"


def plant(folder, count, size, host=HOST, age=3600):
    """Files of a minute each, which take `size` by a hole at their end."""
    start = int(time.time()) - age - NIGHT
    files = [Recorded(host).seconds(start + 60 * i, 1, 1, "f").write(folder, 100 + i)
             for i in range(count)]
    for path in files:
        os.truncate(path, size)
    return files


def left(files):
    return [path.exists() for path in files]


@pytest.fixture
def record(ktop, folder):
    """Returns what a short run says."""
    return lambda *flags, **options: ktop.run("--record", folder, *flags, "true", **options).stderr


@pytest.mark.parametrize("rule", ["5G", "30d"])
def test_a_folder_remembers_its_rule(record, folder, rule):
    record("--keep", rule)
    files = plant(folder, 3, 600 * MB)
    assert f"keeps {rule}, as it did before" in record()
    assert all(left(files))

    said = record("--keep", "1300M")
    assert f"keeps 1300M from now on, in place of {rule}" in said
    assert "deleted 2 files (600.0 MB)" in said and left(files) == [False, True, True]
    os.truncate(files[2], 800 * MB)
    assert "deleted 1 file (600.0 MB)" in record() and left(files) == [False, False, True]


@pytest.mark.parametrize("recorded_before", [False, True])
def test_a_large_folder_loses_nothing_until_keep_is_given(record, folder, recorded_before):
    if recorded_before:
        assert "keep" not in record()
    files = plant(folder, 3, 600 * MB)
    for _ in range(2):
        assert "nothing there is deleted until --keep is given" in record()
        assert all(left(files))
    assert "deleted" in record("--keep", "1G") and left(files) == [False, False, True]


def test_the_default_keeps_a_folder_that_was_within_it(record, folder):
    files = plant(folder, 2, 512 * MB)
    assert "deleted 1 file (512.0 MB)" in record() and left(files) == [False, True]


def test_a_config_file_changes_no_rule_that_a_flag_gave(ktop, record, folder):
    files = plant(folder, 4, 10 * MB)
    for megabytes, count in (35, 3), (25, 2):
        ktop.config.write_text(f"[ktop]\nkeep = {megabytes}M\n")
        assert "deleted 1 file" in record() and sum(left(files)) == count
    record("--keep", "7d")
    ktop.config.write_text("[ktop]\nkeep = 1M\n")
    assert "keeps 7d, as it did before" in record() and sum(left(files)) == 2


def test_a_run_that_does_not_start_changes_nothing(ktop, record, folder):
    record("--keep", "7d")
    files = plant(folder, 2, MB)
    ktop.run("--record", folder, "--keep", "64K", "-e", "no-such-event", "true", status=None)
    assert "keeps 7d" in record() and all(left(files))


@pytest.mark.parametrize("flaw", ["garbled", "unknown", "link",
                                  pytest.param("owner", marks=needs_root)])
def test_a_rule_that_cannot_be_trusted_deletes_nothing(record, folder, home, flaw):
    record("--keep", "64K")
    files = plant(folder, 3, 600 * MB)
    rule = folder / ".ktop-keep"
    if flaw == "garbled":
        rule.write_bytes(b"\0\xff")
    elif flaw == "unknown":
        rule.write_text(rule.read_text().replace("64K", "a while"))
    elif flaw == "link":
        rule.symlink_to(rule.rename(home / "elsewhere"))
    else:
        os.chown(rule, NOBODY.pw_uid, -1)
    for _ in range(2):
        assert "is damaged or another user's" in record() and all(left(files))
    record("--keep", "5G")
    assert "keeps 5G" in record()


def test_old_files_go_after_an_hour_on_a_synchronised_clock(ktop, workloads, home):
    env = {"LD_PRELOAD": workloads.build("fault_injector", ("-shared", "-fPIC"))}
    pid = workloads.start("spinner").pid

    def start(name):
        place = home / name
        old = plant(place / "rec", 3, 4096, age=365 * DAY)
        if name == "synchronised":
            (place / name).touch()
        run = ktop.watch("-p", pid, "--record", "rec", "--keep", "7d", env=env, cwd=place)
        run.until(lambda: "has 3 files (12.0 kB) older than 7d" in run.stderr, "a notice")
        return place, run, old

    def set_link(path, value):
        path.with_name("next").symlink_to(str(value))
        path.with_name("next").rename(path)

    def age(place, run, seconds):
        """A step of the wall clock ends a file, and ktop prunes before it writes the next."""
        def newest():
            return max(path.name[-12:] for path in place.glob("rec/*Z-*"))

        def has_written():
            set_link(place / "step", next(steps))
            return int(newest()[:6]) > int(before[:6]) + 1

        set_link(place / "uptime", seconds)
        before, steps = newest(), itertools.count(seconds)
        run.until(has_written, "two more files")

    place, run, old = start("synchronised")
    age(place, run, 3400)
    assert all(left(old))
    age(place, run, 3700)
    assert "deleted 3 files" in run.stop().stderr and not any(left(old))
    assert len(list(place.glob("rec/*Z-*"))) >= 2

    place, run, old = start("adrift")
    age(place, run, 3700)
    assert "which this one is not" in run.stop().stderr and all(left(old))


@needs_root
def test_files_under_an_earlier_host_name_are_told_and_go_first(record, folder):
    if subprocess.run(["unshare", "--uts", "true"]).returncode:
        pytest.skip("needs a UTS namespace")

    def named(host):
        return ["unshare", "--uts", "sh", "-c", f'hostname {host} && exec "$@"', "sh"]

    record("--keep", "100M", under=named("before"))
    own = plant(folder, 3, 10 * MB, host="before")
    copied = plant(folder, 2, 10 * MB, host="web7")
    said = record(under=named("after"))
    assert "4 files (30.0 MB) of an earlier name of this host (before)" in said
    assert "2 files (20.0 MB) of another host or user (web7)" in said
    record("--keep", "15M", under=named("after"))
    assert left(own) == [False, False, True] and all(left(copied))
    assert len(list(folder.glob("after-*"))) == 2

    # The folder is taken to another machine.
    rule = folder / ".ktop-keep"
    rule.write_text(re.sub("machine=.*", "machine=other", rule.read_text()))
    assert "(after, before, web7)" in record("--keep", "64K", under=named("laptop"))
    assert own[2].exists()


def test_the_screen_tells_what_was_deleted(terminal, workloads, folder):
    plant(folder, 2, 10 * MB)
    terminal.start("-p", workloads.start("spinner").pid, "--record", "rec", "--keep", "15M")
    terminal.until(r"deleted 1 file \(10.0 MB\) from rec to keep 15M")
