"""Inputs that hold the same samples, and ranges that do not fall on the edges of an input."""

import gzip
import os
import shutil

import pytest

from harness import needs_sampling
from harness.pprof import write_pprof
from harness.fake_recording import NIGHT, SECOND, Code, Recorded, at

UTC = {"TZ": "UTC"}
KERNEL = Code((("vfs_read", "", 0),), "[kernel]", (("kernel", 1),))
WORK = [(["work", "main"], [3, 30 * 10**6], {}), (["main"], [1, 10 * 10**6], {})]


@pytest.fixture
def folder(home):
    """Two files of a minute, with a pause between them. A second has 5 + 2 samples."""
    for serial, start in enumerate((0, 900)):
        recorded = Recorded()
        for second in range(start, start + 60):
            recorded.second(second, lost=1).sample(5, "work", "main")
            recorded.sample(2, KERNEL, "main")
        recorded.write(home / "rec", serial)
    return home / "rec"


@pytest.fixture
def extract(ktop, folder):
    def make(name, *flags, source=folder):
        ktop.run("--input", source, *flags, "--format=pprof", "-o", name)
        return ktop.home / name

    return make


def between(since, until):
    return "--since", at(since), "--until", at(until)


def show(ktop, *inputs, flags=(), status=0):
    return ktop.run(*(word for path in inputs for word in ("--input", path)), *flags,
                    "--format=json", status=status, env=UTC)


def sums(run):
    report, = run.profile.reports
    return report["seconds"], report["samples"]


@pytest.mark.parametrize("flags", [(), between(10, 20), between(50, 910), between(5, 6), ("-K",)])
def test_a_folder_counts_once_with_its_extract(ktop, folder, extract, flags):
    part = extract("part", *flags)
    for inputs in (folder, part), (part, folder), (part, *sorted(folder.iterdir())):
        run = show(ktop, *inputs)
        assert sums(run) == (120, 840) and run.profile.total("lost") == 120
        assert f"leaving out {part}" in run.stderr


def test_copies_and_links_of_recorded_files_count_once(ktop, folder, home):
    first, second = sorted(folder.iterdir())
    shutil.copytree(folder, home / "copy")
    shutil.copytree(folder, home / "linked", copy_function=os.link)
    shutil.copy(first, home / "renamed")
    (home / "plain").write_bytes(gzip.decompress(second.read_bytes()))
    for other in "copy", "linked", "renamed", "plain":
        for inputs in (folder, other), (other, folder):
            run = show(ktop, *inputs)
            assert sums(run) == (120, 840) and run.profile.total("lost") == 120
    shutil.copytree(home / "copy", folder / "backup")
    assert sums(show(ktop, folder)) == (120, 840)


def test_a_copy_that_was_made_while_the_file_grew_counts_once(ktop, home):
    Recorded().seconds(0, 20, 5, "work").write(home / "backup")
    Recorded().seconds(0, 60, 5, "work").write(home / "rec")
    for inputs in ("rec", "backup"), ("backup", "rec"):
        run = show(ktop, *inputs)
        assert sums(run) == (60, 300) and "same threads for 20.0 s" in run.stderr


def test_copies_of_other_tools_files_count_once(ktop, home, extract):
    (home / "a").write_text("app;main;f 3\napp;main;g 1\n")
    (home / "b").write_bytes(gzip.compress(b"app;main;g 1\napp;main;f 3\n"))
    (home / "c").write_text("app;main;f 1\napp;main;g 3\n")
    assert sums(show(ktop, "a", "b", "c")) == (None, 8)

    times = {"time": NIGHT * SECOND, "duration": 30 * SECOND, "period": 10**7}
    one = write_pprof(home / "one", WORK, **times)
    os.link(one, home / "link")
    other = write_pprof(home / "other", WORK[:1], **times)
    assert sums(show(ktop, one, "link", extract("converted", source=one), other)) == (30, 7)


def test_what_is_only_of_the_same_time_adds_up(ktop, folder, extract, home):
    Recorded().seconds(0.3, 10, 1, "work", pid=20, tid=20).write(home / "process")
    Recorded("web2").seconds(0, 10, 1, "work").write(home / "host")
    run = show(ktop, folder, "process", "host")
    assert sums(run) == (120, 860) and "leaving" not in run.stderr
    assert sums(show(ktop, extract("user", "-K"), extract("kernel", "-U"))) == (120, 840)
    run = show(ktop, extract("early", *between(0, 30)), extract("late", *between(30, 60)))
    assert sums(run) == (60, 420) and "twice" not in run.stderr


def test_two_runs_that_watched_one_thread_give_its_time_once(ktop, home):
    Recorded(frequency=100).seconds(0, 10, 50, "work").write(home / "slow")
    Recorded(frequency=1000).seconds(2.4, 5, 500, "work").write(home / "fast")
    run = show(ktop, "slow", "fast")
    assert run.profile.total("period") == 5 * SECOND
    assert "same threads for 5.0 s; those count once, from slow" in run.stderr


def test_what_only_one_of_two_runs_could_see_stays(ktop, home):
    unit = Recorded().seconds(0, 10, 50, "work", cgroup="/shop")
    machine = Recorded(more=[("page-faults", "")])
    for second in range(10):
        machine.second(second + 0.3).sample(50, "work", cgroup="/shop")
        machine.sample(20, "backup", pid=20, tid=20, cgroup="/cron")
        machine.sample(3, "work", event=1, cgroup="/shop")
    unit.write(home / "unit")
    machine.write(home / "machine")
    for inputs in ("unit", "machine"), ("machine", "unit"):
        clock, faults = show(ktop, *inputs).profile.reports
        assert {row["symbol"]: row["samples"] for row in clock["rows"]} == {"work": 500,
                                                                            "backup": 200}
        assert faults["samples"] == 30


def test_sums_count_once_or_are_refused(ktop, folder, extract):
    whole, inner = extract("whole", *between(0, 40)), extract("inner", *between(10, 20))
    assert sums(show(ktop, inner, whole)) == (40, 280)
    run = show(ktop, whole, extract("later", *between(30, 60)), status=1)
    assert "would count twice" in run.stderr and not run.stdout

    everything = extract("everything")
    min(folder.iterdir()).unlink()
    assert "would count twice" in show(ktop, folder, everything, status=1).stderr
    assert sums(show(ktop, folder, whole)) == (100, 700)


@needs_sampling
def test_a_live_runs_folder_and_profile_count_once(ktop, workloads, extract):
    workload = workloads.start("split")
    ktop.run("-e", "cpu-clock", "-g", "-p", workload.pid, "--duration", 1.3, "--record", "live",
             "--format=pprof", "-o", "same")
    alone = sums(show(ktop, "live"))
    assert alone[1] > 0
    for other in "same", extract("part", source="live"):
        seconds, samples = sums(show(ktop, other, "live"))
        # Inputs are laid side by side by their wall-clock times, which are not exact.
        assert (seconds, samples) == (pytest.approx(alone[0], abs=0.02), alone[1])


def test_a_range_cannot_cut_a_profile_without_seconds(ktop, home, extract):
    theirs = write_pprof(home / "theirs", WORK, time=NIGHT * SECOND, duration=30 * SECOND)
    paused = extract("paused")
    for path, flags in ((theirs, ("--since", at(10))), (theirs, ("--until", at(10))),
                        (paused, ("--since", at(500)))):
        run = show(ktop, path, flags=flags, status=1)
        assert "one sum from 2020-03-01 03:00:00 to" in run.stderr and not run.stdout
    run = show(ktop, theirs, flags=between(0, 30))
    assert sums(run) == (30, 4) and not run.stderr

    run = show(ktop, extract("early", *between(0, 30)), extract("late", *between(30, 60)),
               flags=("--since", at(10)))
    assert sums(run) == (30, 210) and "skipping" in run.stderr and "early" in run.stderr


@pytest.mark.parametrize("phase", [0.2, 0.8])
def test_a_range_has_all_of_its_first_and_last_second(ktop, home, extract, phase):
    recorded = Recorded()
    for second in range(20):
        recorded.second(second + phase).sample(1, f"from{second}")
    recorded.write(home / "shifted")
    wanted = {"from12", "from13", "from14"}
    assert ktop.profile("--input", "shifted", *between(13, 15)).values("symbol") == wanted
    run = show(ktop, extract("part", *between(13, 15), source="shifted"), flags=between(13, 15))
    assert run.profile.values("symbol") == wanted and "showing all of" in run.stderr
