"""-o loses no file, and shows a profile to no other user."""

import os
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from harness import NOBODY, needs_root, needs_sampling, parse_json
from harness.pprof import Pprof
from harness.fake_recording import Recorded

FOLDED = "app;main;parse 3\napp;main;print 1\n"
OLD = "precious\n"
NO_SUCH_PID = 2**22  # pid_max is at most this

each_kind = pytest.mark.parametrize("name", ["tsv", "folded"], ids=["as it goes", "whole run"])


@pytest.fixture
def convert(ktop, home):
    """Runs ktop on a small input."""
    (home / "in").write_text(FOLDED)
    (home / "in").chmod(0o644)
    return lambda *args, **options: ktop.run("--input", "in", *args, **options)


def plant(path, mode=0o644, user=None):
    path.write_text(OLD)
    path.chmod(mode)
    if user:
        os.chown(path, user.pw_uid, user.pw_gid)
    return path


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def leftovers(folder):
    return list(folder.glob(".ktop*"))


@pytest.fixture
def shared(home):
    (home / "shared").mkdir()
    (home / "shared").chmod(0o1777)
    return home / "shared"


@pytest.mark.parametrize("name", ["in", "./in", "symbolic", "hard"])
def test_an_input_is_no_output(convert, home, name):
    (home / "symbolic").symlink_to("in")
    os.link(home / "in", home / "hard")
    assert "a file of --input" in convert("-o", name, status=2).stderr
    assert (home / "in").read_text() == FOLDED


def test_nor_is_any_other_file_that_the_run_reads(ktop, convert, home):
    other = home / "other"
    other.write_text(FOLDED)
    assert "--baseline" in convert("--baseline", other, "-o", other, status=2).stderr
    convert("--input", other, "-o", other, "--append", status=2)
    with open(other) as stdin:
        ktop.run("--input", "-", "-o", other, stdin=stdin, status=2)
    with open(other, "a") as stdout:
        ktop.run("--input", other, stdout=stdout, status=2)
    for flag in "--kallsyms", "--vmlinux":
        assert flag in ktop.run(flag, other, "-o", other, "true", status=2).stderr
    assert other.read_text() == FOLDED

    assert "--config" in convert("--config", ktop.config, "-o", ktop.config, status=2).stderr
    program = Path(shutil.copy(shutil.which("true"), home))
    assert "the command" in ktop.run("-o", program, program, status=2).stderr
    assert subprocess.run([program]).returncode == 0


def test_a_file_in_an_input_folder_is_no_output(ktop, home):
    (home / "fleet/web1").mkdir(parents=True)
    path = Recorded().seconds(0, 3, 5, "f", "main").write(home / "fleet/web1")
    content = path.read_bytes()
    for folder in "fleet", "fleet/web1":
        ktop.run("--input", folder, "-o", path, status=2)
    ktop.run("--record", "fleet/web1", "-o", path, "true", status=2)
    assert path.read_bytes() == content
    for _ in range(2):
        ktop.run("--input", "fleet", "-o", "fleet/page.html")


@pytest.mark.parametrize("name", ["tsv", "html"])
@pytest.mark.parametrize("args", [
    ["-p", NO_SUCH_PID],
    ["-e", "no-such-event", "true"],
    ["ktop-test-missing"],
    ["--input", "missing"],
    ["--baseline", "missing", "true"],
    ["--record", "no/such", "true"],
], ids=["pid", "event", "command", "input", "baseline", "folder"])
def test_a_run_that_does_not_start_changes_no_file(ktop, home, name, args):
    old = plant(home / "old")
    for path in "old", "new":
        assert ktop.start(f"--format={name}", "-o", path, *args).wait(None).status
    assert (old.read_text(), mode_of(old)) == (OLD, 0o644)
    assert not (home / "new").exists() and not leftovers(home)


@needs_sampling
def test_a_baseline_that_does_not_fit_changes_no_file(ktop, convert, home):
    old = plant(home / "old")
    ktop.run("--baseline", "in", "--dsos", "libc.so.6", "-o", old, "true", status=1)
    assert old.read_text() == OLD


@needs_sampling
@pytest.mark.parametrize("name", ["folded", "html", "pprof"])
def test_the_old_file_stays_until_the_whole_report_replaces_it(ktop, home, name):
    path = plant(home / "out")
    with open(path) as reader:
        run = ktop.run(f"--format={name}", "-o", path, "sh", "-c", "sleep 0.1; cat out")
        assert run.stdout == reader.read() == OLD
    assert OLD.encode() not in path.read_bytes() and not leftovers(home)


@needs_sampling
def test_a_killed_run_leaves_the_old_file_and_no_other(ktop, home):
    path = plant(home / "out.html")
    run = ktop.start("-o", path, "sh", "-c", "echo started; read line", stdin=subprocess.PIPE)
    run.until(lambda: run.stdout, "the command").stop(signal.SIGKILL, -signal.SIGKILL)
    assert path.read_text() == OLD and not leftovers(home)


def test_a_report_that_does_not_fit_leaves_the_old_file(convert, home):
    path = plant(home / "out.html")
    run = convert("-o", path, under=["prlimit", "--fsize=1000"], status=1)
    assert "File too large" in run.stderr
    assert path.read_text() == OLD and not leftovers(home)


def test_a_signal_before_the_input_is_open_leaves_the_old_file(ktop, home):
    path = plant(home / "out.pb.gz")
    run = ktop.start("--input", "-", "-o", path, stdin=subprocess.PIPE)
    run.until(lambda: "pipe" in Path(f"/proc/{run.pid}/wchan").read_text(), "ktop to wait")
    assert "interrupted" in run.stop(status=1).stderr
    assert path.read_text() == OLD and not leftovers(home)


def test_an_interrupted_conversion_is_a_failure(ktop, home):
    # A hundred thousand reports take far longer than the signal.
    (home / "rec").mkdir()
    for serial in range(100):
        Recorded().seconds(1000 * serial, 1000, 5, "f", "main").write(home / "rec", serial + 1)
    path = home / "out.json"
    run = ktop.start("--input", "rec", "-d", 1, "--append", "-o", path)
    run.until(lambda: path.exists() and path.stat().st_size, "a report").stop(status=1)
    assert "out.json is incomplete" in run.stderr and path.read_text().endswith("}\n")


@needs_sampling
def test_a_command_may_make_the_folder_anew(ktop, home):
    (home / "build").mkdir()
    ktop.run("-o", "build/out.pb.gz", "sh", "-c", "rm -r build; mkdir build")
    assert Pprof.read(home / "build/out.pb.gz").types


@each_kind
def test_a_fifo_is_written_in_place(convert, home, name):
    os.mkfifo(home / "fifo")
    with open(os.open(home / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        convert(f"--format={name}", "-o", "fifo")
        assert "parse" in reader.read()
    assert (home / "fifo").is_fifo()


@each_kind
def test_dev_stdout_is_the_open_file_or_socket(convert, home, name):
    log = plant(home / "log")
    with open(log, "a") as stdout:
        convert(f"--format={name}", "-o", "/dev/stdout", stdout=stdout)
    assert log.read_text().startswith(OLD) and "parse" in log.read_text()
    assert mode_of(log) == 0o644

    ours, theirs = socket.socketpair()
    with ours, theirs:
        convert(f"--format={name}", "-o", "/dev/stdout", stdout=theirs)
        assert b"parse" in ours.recv(4096)


def test_append_keeps_what_is_there(convert, home):
    for _ in range(2):
        convert("--append", "-o", "log.tsv")
        convert("--append", "-o", "log.folded")
    assert (home / "log.folded").read_text() == 2 * FOLDED
    log = (home / "log.tsv").read_text()
    assert (log.count("time\tevent"), log.count("parse")) == (1, 2)
    assert mode_of(home / "log.tsv") == 0o600


def test_append_starts_on_a_new_line(convert, home):
    (home / "log.json").write_text('{"version":1,"ti')
    convert("--append", "-o", "log.json")
    cut, whole = (home / "log.json").read_text().splitlines(keepends=True)
    assert cut == '{"version":1,"ti\n' and parse_json(whole)[0]["samples"] == 4


@pytest.mark.parametrize("args, words", [
    ([], "--append needs -o"),
    (["-o", "out.html"], "html has room for one run"),
    (["-o", "out.pb.gz"], "pprof has room for one run"),
])
def test_append_is_refused(convert, args, words):
    assert words in convert("--append", *args, status=2).stderr


@each_kind
@pytest.mark.parametrize("umask", [0, 0o277])
def test_new_and_old_files_become_private(convert, home, name, umask):
    for path in home / "new", plant(home / "old", 0o666):
        convert(f"--format={name}", "-o", path, umask=umask)
        assert mode_of(path) == 0o600 and OLD not in path.read_text()


def test_the_screen_saves_private_files_and_replaces_none(terminal, home):
    (home / "in").write_text(FOLDED)
    terminal.start("--input", "in", before="umask 277")
    terminal.until("parse")
    for saved in r"Saved \S+\.html", r"Saved \S+-2\.html":
        terminal.press("P", "Home", "Enter")
        terminal.until(saved)
    assert [mode_of(path) for path in home.glob("ktop-*.html")] == [0o600, 0o600]


@each_kind
def test_a_link_of_ones_own_stays_a_link(convert, home, name):
    (home / "link").symlink_to("target")
    for _ in range(2):
        convert(f"--format={name}", "-o", "link")
        assert (home / "link").is_symlink() and (home / "target").read_text().count("parse") == 1


@needs_root
@each_kind
def test_no_link_of_another_user_is_followed(convert, home, name):
    victim = plant(home / "victim")
    for link, target in ("link", victim), ("folder", home), ("dangling", home / "new"):
        (home / link).symlink_to(target)
        os.lchown(home / link, NOBODY.pw_uid, NOBODY.pw_gid)
    for path in "link", "folder/victim", "dangling":
        assert "link of another user" in convert(f"--format={name}", "-o", path, status=1).stderr
    assert victim.read_text() == OLD and not (home / "new").exists()


@needs_root
@needs_sampling
def test_nor_when_the_file_is_reopened(ktop, home):
    log, victim = home / "log.json", plant(home / "victim")
    run = ktop.start("-p", os.getpid(), "-d", 0.1, "-o", log)
    run.until(lambda: log.exists() and log.read_text(), "a report")
    log.unlink()
    log.symlink_to(victim)
    os.lchown(log, NOBODY.pw_uid, NOBODY.pw_gid)
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: "link of another user" in run.stderr, "the warning").stop()
    assert victim.read_text() == OLD


@needs_root
@each_kind
def test_nothing_goes_into_a_file_that_another_user_put_there(convert, shared, stranger, name):
    path = plant(shared / "out", 0o666, NOBODY)
    flags = (f"--format={name}", "-o", path)
    assert "another user" in convert(*flags, "--append", status=1).stderr
    assert "another user" in convert(*flags, user=stranger, status=1).stderr
    with open(path) as theirs:
        convert(*flags)
        assert theirs.read() == OLD
    assert (path.stat().st_uid, mode_of(path)) == (0, 0o600) and "parse" in path.read_text()

    os.mkfifo(shared / "fifo")
    os.chown(shared / "fifo", NOBODY.pw_uid, NOBODY.pw_gid)
    assert "another user" in convert(f"--format={name}", "-o", shared / "fifo", status=1).stderr


@each_kind
def test_a_files_other_names_keep_the_old_content(convert, home, name):
    os.link(plant(home / "out"), home / "backup")
    convert(f"--format={name}", "-o", "out")
    assert (home / "backup").read_text() == OLD and "parse" in (home / "out").read_text()


@needs_root
@each_kind
def test_a_read_only_file_is_not_replaced(convert, shared, stranger, name):
    path = plant(shared / "out", 0o444, stranger)
    run = convert(f"--format={name}", "-o", path, user=stranger, status=1)
    assert "Permission denied" in run.stderr and path.read_text() == OLD


@needs_root
def test_where_no_rename_is_possible_the_file_is_written_in_place(convert, home, stranger):
    path = plant(home / "out.folded", user=stranger)
    convert("-o", path, user=stranger)
    assert path.read_text() == FOLDED

    outside = plant(home / "outside")
    convert("-o", path, under=["unshare", "-m", "sh", "-c",
                               f'mount --bind {outside} {path} && exec "$@"', "sh"])
    assert outside.read_text() == FOLDED and not leftovers(home)


@pytest.mark.parametrize("ending, name", [
    ("html", "html"), ("json", "json"), ("tsv", "tsv"), ("folded", "folded"), ("pb.gz", "pprof"),
    ("HTML", "html"),
])
def test_the_ending_chooses_the_format(convert, home, ending, name):
    convert("-o", f"out.{ending}")
    convert("-o", "named", f"--format={name}")
    assert (home / f"out.{ending}").read_bytes() == (home / "named").read_bytes()


def test_the_flag_beats_the_ending_which_beats_a_config_file(ktop, convert, home):
    ktop.config.write_text("[ktop]\nformat = json\n")
    convert("-o", "one.html", "--format=folded")
    convert("-o", "two.folded")
    convert("-o", "three.txt")
    assert (home / "one.html").read_text() == (home / "two.folded").read_text() == FOLDED
    assert parse_json((home / "three.txt").read_text())


@needs_sampling
@pytest.mark.parametrize("flags, prints", [
    ([], False), (["--batch"], True), (["--format=json"], True), (["-o", "-"], True),
], ids=["none", "batch", "format", "output"])
def test_a_recorder_prints_reports_only_when_asked(ktop, home, flags, prints):
    ktop.config.write_text("[ktop]\nformat = tsv\n")
    run = ktop.run("--record", "rec", "-p", os.getpid(), "-d", 0.05, "--iterations", 2, *flags)
    assert bool(run.stdout) == prints
    assert any((home / "rec").glob("*.pb.gz"))


@needs_sampling
def test_a_recorder_without_reports_leaves_standard_output_to_its_command(ktop):
    ktop.config.write_text("[ktop]\nformat = json\n")
    assert ktop.run("--record", "rec", "echo", "mine").stdout == "mine\n"
