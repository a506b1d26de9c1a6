"""--record, --keep and --trigger. A step of the clock ends a file, which saves waiting a minute."""

import gzip
import os
import random
import re
import shutil
import signal
import subprocess
from datetime import datetime

import pytest

from harness import NOBODY, needs_root, needs_sampling, parse_json, wait_until

pytestmark = needs_sampling

DAY = 86400


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(message, wanted):
    at = 0
    while at < len(message):
        tag, at = varint(message, at)
        value, at = varint(message, at)
        if tag & 7:
            value, at = message[at:at + value], at + value
        if tag >> 3 == wanted:
            yield value


class File:
    def __init__(self, path):
        profile = gzip.decompress(path.read_bytes())
        self.strings = [string.decode() for string in fields(profile, 6)]
        self.samples = sum(varint(next(fields(sample, 2)), 0)[0] for sample in fields(profile, 2))
        self.slices = [{key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", string)}
                       for string in self.strings if string.startswith("#slice ")]


def paths(folder):
    return sorted(folder.glob("*Z-??????.pb.gz"), key=lambda path: path.name[-12:])


def leftovers(folder):
    return {path.name for path in set(folder.iterdir()) - set(paths(folder))} - {".ktop-keep"}


def slices(folder):
    return [piece for path in paths(folder) for piece in File(path).slices]


def seconds(folder):
    return sum(piece["length"] for piece in slices(folder)) / 1e9


def reported_seconds(run):
    return pytest.approx(run.profile.total("seconds"), abs=0.02)


class Recording:
    """A ktop that records a spinner, with a clock and a disk that the test controls."""

    def __init__(self, ktop, workloads, name, *args, folder=None, **options):
        self.place = ktop.home / name
        self.place.mkdir()
        self.folder = folder or self.place / "recording"
        self._offset = 0
        self.workload = workloads.start("spinner", 200)
        env = {"LD_PRELOAD": workloads.build("fault_injector", ("-shared", "-fPIC"))}
        sleeper = workloads.start("spinner")
        self.run = ktop.watch("-e", "cpu-clock", "-p", f"{self.workload.pid},{sleeper.pid}",
                              "--record", self.folder, *args, env=env, cwd=self.place, **options)
        self.workload.go()

    def step(self, by):
        """Returns once a report has the new time."""
        steps = self._steps_reported()
        self._offset += by
        (self.place / "next").symlink_to(str(self._offset))
        (self.place / "next").rename(self.place / "step")
        self.run.until(lambda: self._steps_reported() > steps, "a report after the step")

    def _steps_reported(self):
        reports = [(datetime.fromisoformat(report["time"]).timestamp(), report["seconds"])
                   for report in parse_json(self.run.stdout)]
        return sum(abs(end - length - last) > 0.9
                   for (last, _), (end, length) in zip(reports, reports[1:]))

    def until_reports(self, more):
        count = self.run.stdout.count("\n") + more
        self.run.until(lambda: self.run.stdout.count("\n") >= count, "further reports")

    def until_files(self, count):
        self.run.until(lambda: len(paths(self.folder)) >= count, f"{count} files")

    def until_told(self, words):
        def told():
            self.step(10)
            return words in self.run.stderr
        self.run.until(told, words)


@pytest.fixture
def record(ktop, workloads):
    return lambda *args, **options: Recording(ktop, workloads, *args, **options)


@pytest.fixture
def small_disk(home, children):
    if os.readlink("/proc/self/ns/mnt") == os.readlink(f"/proc/{os.getppid()}/ns/mnt"):
        pytest.skip("needs a mount namespace of its own")
    disk = home / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", disk], check=True)
    yield disk
    children.end_all()
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(1 << 20))


def test_every_sample_is_recorded_across_steps_of_the_clock(ktop, record):
    recording = record("steps", "-g", "--keep", "7d", umask=0o277 if os.geteuid() == 0 else 0)
    folder, run = recording.folder, recording.run
    recording.until_files(1)
    for step in (30 * DAY, -30 * DAY, -1):
        recording.step(step)
    second = ktop.run("--record", folder, "touch", "started", status=1)
    assert f"cannot record to {folder}: another ktop is recording there" in second.stderr
    assert not (ktop.home / "started").exists()
    run.until_samples(20, symbol="alpha").stop()

    files = [File(path) for path in paths(folder)]
    assert len(files) >= 4 and not leftovers(folder)
    assert sum(file.samples for file in files) == run.profile.total("samples")
    assert seconds(folder) == reported_seconds(run)
    assert any("alpha" in file.strings for file in files)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_a_file_grows_and_outlasts_a_kill_while_a_hung_disk_stalls_nothing(ktop, record):
    killed, hung = record("killed"), record("hung")
    hung.until_files(1)
    (hung.place / "hang").touch()
    hung.step(10)
    hung.until_reports(3)
    hung.run.process.send_signal(signal.SIGINT)

    killed.run.until(lambda: seconds(killed.folder) > 1, "a longer version of the file")
    killed.run.process.kill()
    killed.run.wait(-signal.SIGKILL)
    old = paths(killed.folder)[-1]
    content = old.read_bytes()
    assert File(old).slices

    assert re.search(r"the disk does not answer\n.* has ended; [\d.]+ s are lost",
                     hung.run.wait(1).stderr)
    assert slices(hung.folder) and (hung.folder / ".ktop-partial").exists()

    for folder in killed.folder, hung.folder:
        ktop.run("--record", folder, "true")
        assert not leftovers(folder) and len(paths(folder)) >= 2
    assert old.read_bytes() == content


@needs_root
def test_recording_resumes_after_a_full_read_only_or_deleted_folder(record, small_disk):
    recording = record("troubled", folder=small_disk / "recording")
    folder, run = recording.folder, recording.run
    recording.until_files(1)
    fill(small_disk)
    recording.until_told(f"cannot record to {folder}: No space left on device")
    recording.step(10)
    (small_disk / "filler").unlink()
    recording.until_told("has resumed")
    assert run.stderr.count("No space") == 1
    assert float(re.search(r"has resumed; ([\d.]+) s are lost", run.stderr)[1]) > 0
    assert slices(folder)

    wait_until(lambda: not subprocess.run(["mount", "-o", "remount,ro", small_disk]).returncode,
               "a moment without an open file")
    recording.until_told("Read-only file system")
    subprocess.run(["mount", "-o", "remount,rw", small_disk], check=True)
    wait_until(lambda: shutil.rmtree(folder, ignore_errors=True) or not folder.exists()
               or "anew" in run.stderr, "the folder to go")
    recording.until_told("was deleted; recording there anew")
    assert run.stop().stderr.count("has resumed") >= 2
    assert slices(folder)


@needs_root
def test_the_screen_tells_of_a_full_disk(terminal, workloads, small_disk):
    fill(small_disk)
    terminal.start("-p", workloads.start("spinner").pid, "--record", "disk")
    terminal.until("cannot record to disk: No space left on device")
    terminal.press("q")
    terminal.until(r"recording to disk has ended; [\d.]+ s are lost")
    terminal.until_exit(1)


@needs_root
@pytest.mark.parametrize("own, status", [(0, 1), (7, 7)])
def test_an_unfinished_recording_is_a_failure(ktop, small_disk, own, status):
    fill(small_disk)
    run = ktop.run("--record", small_disk, "sh", "-c", f"exit {own}", status=status)
    assert "No space left on device" in run.stderr


def test_keep_deletes_only_the_oldest_of_its_own_files(ktop):
    folder = ktop.home / "recording"
    ktop.run("--record", folder, "true")
    first, = paths(folder)
    host = first.name[:-len("-20261224T031000Z-000001.pb.gz")]
    noise = random.Random(1).randbytes(28 << 10)
    ours = gzip.compress(gzip.decompress(first.read_bytes()) + noise)

    def plant(name, content=ours):
        (folder / name).write_bytes(content)
        return folder / name

    # The clock went backwards, so only the serial numbers tell their order.
    old = [plant(f"{host}-2020010{9 - i}T000000Z-00001{i}.pb.gz") for i in range(4)]
    link = folder / f"{host}-20190101T000000Z-000002.pb.gz"
    link.symlink_to(plant("target"))
    foreign = [link, folder / "target",
               plant(f"{host}-20190101T000000Z-000003.pb.gz", gzip.compress(b"not ktop's")),
               plant(f"{host}-20190101T000000Z-000004.pb.gz.bak"),
               plant(f"{host}-20190101T000000Z-5.pb.gz"),
               plant(f"other{host}-20190101T000000Z-000006.pb.gz"),
               plant(f"{host}-20190101T000000Z-000020.pb.gz", bytes(2 << 20))]
    ktop.run("--record", folder, "--keep", "90K", "true")
    assert [path.exists() for path in (first, *old)] == [False, False, False, True, True]
    assert all(path.exists() for path in foreign)


@needs_root
def test_a_trigger_writes_what_came_before_a_spike_once(home, record):
    stat = home / "stat"

    def set_ticks(busy, idle):
        with open(stat, "r+") as file:
            file.write("".join(f"{cpu} {busy:9} 0 0 {idle:9} 0 0 0 0\n" for cpu in ("cpu", "cpu0")))

    stat.touch()
    set_ticks(0, 0)
    under = ["unshare", "-m", "sh", "-c", f'mount --bind {stat} /proc/stat && exec "$@"', "sh"]
    spiky = record("spiky", "--trigger", " CPU >= 90 % ", under=under)
    calm = record("calm", "--trigger", "cpu>90%", under=under)
    spiky.until_reports(11)
    assert not paths(spiky.folder)
    set_ticks(90, 10)
    spiky.until_files(1)
    spiky.run.stop()
    calm.until_reports(3)
    assert "saw no spike" in calm.run.stop().stderr
    assert not paths(calm.folder) and not leftovers(calm.folder)
    assert seconds(spiky.folder) == reported_seconds(spiky.run)
    assert sum(File(path).samples for path in paths(spiky.folder)) == \
        spiky.run.profile.total("samples")


def test_a_trigger_on_the_target_ignores_the_rest_of_the_machine(ktop, workloads, children):
    busy, asleep = workloads.start("spinner"), children.start(["sleep", "100"])
    busy.go()
    for name, target in ("busy", busy), ("asleep", asleep):
        run = ktop.run("--record", name, "--trigger", "target>10%", "--duration", 1.1,
                       "-p", target.pid)
        assert ("saw no spike" in run.stderr) == (target is asleep)
        assert bool(paths(ktop.home / name)) == (target is busy)


@needs_root
def test_no_link_of_another_user_is_followed(ktop):
    target, link, victim = (ktop.home / name for name in ("target", "link", "victim"))
    target.mkdir()
    victim.write_text("precious")
    (target / ".ktop-partial").symlink_to(victim)
    link.symlink_to(target)
    ktop.run("--record", link, "true")
    assert len(paths(target)) == 1 and victim.read_text() == "precious"

    os.lchown(link, NOBODY.pw_uid, NOBODY.pw_gid)
    for path in link, f"{link}/", link / "below":
        assert "link of another user" in ktop.run("--record", path, "true", status=1).stderr
    assert len(paths(target)) == 1 and not leftovers(target)


@pytest.mark.parametrize("args, status, words", [
    ("--keep 1G", 2, "--keep needs --record"),
    ("--trigger cpu>80", 2, "--trigger needs --record"),
    ("--record r --keep 100", 2, "it needs a unit"),
    ("--record r --trigger cpu", 2, "put the rule in quotes"),
    ("--record r --trigger target>5 -e page-faults", 1, "needs the target's CPU time"),
    ("--record config", 1, "cannot record to config: Not a directory"),
    ("--record no/such", 1, "cannot record to no/such: No such file"),
])
def test_refusals(ktop, args, status, words):
    assert words in ktop.run(*args.split(), "true", status=status).stderr
