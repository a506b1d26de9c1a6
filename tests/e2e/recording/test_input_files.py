"""--input of single pprof files and of folded stacks."""

import gzip
import re
import subprocess
from collections import Counter

import pytest

from harness import needs_whole_system
from harness.pprof import go_pprof, message, write_pprof
from harness.fake_recording import NIGHT, SECOND, Code, Recorded

WORK = [(["work", "main"], [3, 30 * 10**6], {}), (["main"], [1, 10 * 10**6], {})]


@pytest.fixture
def file(home):
    def write(content):
        (home / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        return home / "input"

    return write


def assert_equals_pprofs_top(ktop, path, report, unit):
    top = go_pprof(ktop, "-top", "-nodefraction=0", "-symbolize=none", f"-unit={unit}",
                   f"-sample_index={report['event']}", path)
    total = int(re.search(r"of (\d+)\w* total", top)[1])
    theirs = {name: (int(flat), int(whole)) for flat, whole, name in re.findall(
        r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*?)(?: \((?:partial-)?inline\))?$", top, re.M)}
    ours = {row["symbol"]: row for row in report["rows"]}
    assert report["period"] == total and ours.keys() == theirs.keys()
    for name, (flat, whole) in theirs.items():
        assert ours[name]["period"] == flat
        assert ours[name]["children"] == pytest.approx(100 * whole / total, abs=0.006)


def test_gos_profiles_have_pprofs_numbers(ktop, workloads, home):
    subprocess.run([workloads.build_go("self_profiles"), home], check=True)
    reports = {name: ktop.profile("--input", home / name, "--sort", "symbol").reports
               for name in ("cpu", "heap", "block", "mutex")}
    assert {name: [one["event"] for one in found] for name, found in reports.items()} == {
        "cpu": ["cpu"], "heap": ["inuse_space", "alloc_objects", "alloc_space", "inuse_objects"],
        "block": ["delay", "contentions"], "mutex": ["delay", "contentions"]}
    for name, unit in (("cpu", "ns"), ("heap", "B"), ("block", "ns"), ("mutex", "ns")):
        assert_equals_pprofs_top(ktop, home / name, reports[name][0], unit)
    assert reports["cpu"][0]["seconds"] > 0 and reports["heap"][0]["seconds"] is None

    lines = ktop.profile("--input", home / "cpu", "--sort", "tenant,symbol,srcline")
    assert lines.samples(tenant="acme", symbol="main.mix", srcline="self_profiles.go:17")
    heap = ktop.stacks("--input", home / "heap", "-e", "inuse_space")
    assert heap.through("main.hoard").total >= 100 * 4096


@pytest.mark.parametrize("unpack", [bytes, gzip.decompress])
def test_a_profile_comes_through_a_pipe(ktop, home, unpack):
    path = write_pprof(home / "p", WORK, time=NIGHT * SECOND, duration=30 * SECOND, period=10**7)
    run = ktop.start("--input", "-", "-d", 1, stdin=subprocess.PIPE)
    with run.process.stdin as pipe:
        pipe.write(unpack(path.read_bytes()))
    assert run.wait().stdout.startswith(
        "2020-03-01T03:00:30.000Z  [unknown]  cpu 100 Hz  30.000 s  samples 4\n")
    assert run.stdout.count("samples") == 1


def test_no_rate_is_made_up(ktop, terminal, home):
    path = write_pprof(home / "p", WORK, period=10**7)
    report, = ktop.profile("--input", path).reports
    assert (report["time"], report["seconds"], report["samples"]) == (None, None, 4)
    assert ktop.profile("--input", path, "--processes").values("cpu_percent") == {None}
    assert "no times" in ktop.run("--input", path, "--since", "-1h", status=1).stderr
    terminal.start("--input", path)
    terminal.until(r"recorded(.|\n)*75.0% +75.0% .*work")
    assert not re.search(r"CPU|Rate|\d s\b", terminal.text())
    terminal.press("a")
    terminal.until("has names but no")


def test_labels_are_sort_keys(ktop, home):
    path = write_pprof(home / "p", [(["f"], [1, 1], {"bytes": 64, "symbol": "x", "pid": 7}),
                                    (["f"], [2, 2], {"time": "noon"})])
    keys = ["pid", "bytes", "field.symbol"]
    assert [[row[key] for key in keys] for row in ktop.profile(
        "--input", path, "--sort", ",".join(keys)).rows()] == [[-1, "[none]", "[none]"],
                                                               [7, "64", "x"]]


def test_an_address_gets_no_name(ktop, file):
    run = ktop.run("--format=json", "--input", file(message(
        (1, message((1, 1), (2, 2))), (2, message((1, 1), (2, 500))), (2, message((2, 2))),
        (3, message((1, 1), (5, 3))), (4, message((1, 1), (2, 1), (3, 0x1234))),
        *((6, text) for text in ("", "hits", "count", "/bin/bare")))))
    assert [(row["dso"], row["symbol"], row["period"]) for row in run.profile.rows()] == [
        ("bare", "[unknown]", 500), ("[unknown]", "[unknown]", 2)]
    assert "only addresses for bare" in run.stderr


@pytest.mark.parametrize("text", [
    "a\\x3bb;[truncated];f;g_[k] 3\nsh;main;operator new(unsigned long) 5000000000\n",
    "cpu-clock;sh;main 2\nsched:sched_switch;sh;[broken];f;g_[k] 7\n",
    "sh;flat 1\n",
])
def test_ktops_folded_stacks_come_back_the_same(ktop, file, text):
    assert ktop.report("--input", file(text), "--format=folded") == text


def test_an_input_without_a_duration_converts_to_pprof(ktop, file):
    text = "app;main;parse 3\napp;main;print 1\n"
    ktop.run("--input", file(text), "--format=pprof", "-o", "converted.pb.gz")
    assert ktop.report("--input", "converted.pb.gz", "--format=folded") == text


def test_text_claims_no_losses_that_the_input_does_not_tell(ktop, file):
    heading = ktop.report("--input", file("app;main 3\n")).splitlines()[0]
    assert heading.endswith("samples 3")


def test_folded_stacks_of_other_tools(ktop, file):
    text = "\ufeff# made by hand\r\nmain 1\r\n\r\nmain;run (a.py:3);hot_[j]\t3 \r\nmain;idle 0"
    profile = ktop.profile("--input", file(gzip.compress(text.encode())))
    assert [(row["comm"], row["symbol"], row["samples"], row["children"])
            for row in profile.rows()] == [
        ("main", "hot", 3, 75), ("main", "main", 1, 100), ("main", "run (a.py:3)", 0, 75)]


@pytest.mark.parametrize("root", ["<module> (app.py:9)", "java/lang/Thread.run", "_start",
                                  "libc.so.1`_lwp_start", "std::rt::lang_start", "main_[j]"])
def test_an_outermost_frame_is_no_command(ktop, file, root):
    profile = ktop.profile("--input", file(f"{root};f 2\n{root};g 1\nother;g 1\n"))
    assert profile.values("comm") == {"[unknown]"}
    assert profile.values("symbol") == {root.removesuffix("_[j]"), "f", "g", "other"}


def test_a_thread_may_be_named_like_code(ktop, file):
    profile = ktop.profile("--input", file("pool::io;f 9\nmain;f 1\nsh;f 1\n"))
    assert profile.values("comm") == {"pool::io", "main", "sh"}


def code(name, path, **notes):
    return Code(((name, "", 0),), path, (("path", path), *notes.items()) if notes else ())


def two_seconds(folder, start, **run):
    """pprof will join the program's two mappings, and number all anew."""
    recorded = Recorded(**run)
    for second in (start, start + 1):
        recorded.second(second).sample(10, code("shop+0x10", "/srv/shop", gap="stripped"))
        recorded.sample(20, code("work", "/srv/shop"))
        recorded.sample(30, code("ext4_read", "[ext4]", kernel=1))
        recorded.sample(40, code("memcpy", "/lib/libc.so"))
    return recorded.write(folder, start)


@pytest.mark.parametrize("others, reports, host", [
    ([], 2, "web1"),
    ([{"start": 5}], 4, "web1"),
    ([{"start": 0}], 1, "[unknown]"),
    ([{"start": 5, "host": "web2"}], 1, "[unknown]"),
    ([{"start": 5, "frequency": 200}], 1, "[unknown]"),
])
def test_a_file_that_pprof_rewrote(ktop, home, others, reports, host):
    files = [two_seconds(home, **run) for run in [{"start": 0}, *others]]
    go_pprof(ktop, "-proto", "-symbolize=none", "-output", home / "new", *files)
    each = ktop.profile("--input", home / "new", "-d", 1)
    assert [one["host"] for one in each.reports] == [host] * reports
    assert (each.total("seconds"), each.total("samples")) == (2 * len(files), 200 * len(files))
    run = ktop.run("--input", home / "new", "--format=folded")
    assert {stack.split(";")[-1].split()[0] for stack in run.stdout.splitlines()} == {
        "shop+0x10", "work", "ext4_read_[k]", "memcpy"}
    assert "10% of samples have no name: shop is stripped" in run.stderr


def test_depth_and_names_have_limits(ktop, file):
    stack, = ktop.stacks("--input", file("sh;" + "f;" * 9000 + "x" * 5000 + " 1\n"))
    assert (stack.mark, len(stack.frames)) == ("[truncated]", 8192)
    assert stack.frames[-1] == "x" * 4093 + "..."


TYPE = (1, message((1, 1), (2, 1)))
STRINGS = ((6, ""), (6, "count"))
REFUSED = {
    "line 3 is not": lambda: "page 1\n\nsome other\ntext\n",
    "legacy format": lambda: "--- contentionz 1 ---\ncycles/second = 3201000000\n",
    "no stacks": lambda: "\n\n",
    "more than ktop can count": lambda: "a;b " + "9" * 30,

    "damaged profile": lambda: message(TYPE, (2, message((1, 9), (2, 1))), *STRINGS),
    "not perf.data, pprof or folded": lambda: bytes(100),
    "cut off": lambda: gzip.compress(b"a;b 1\n")[:-4],
    "over 2 GB of text": lambda: message(TYPE, (13, b"\2" * 600000), *STRINGS, (6, "x" * 4096)),
    "inflates to over 256 MB": lambda: gzip.compress(bytes(1 << 20)) * 257,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused(ktop, file, cause):
    run = ktop.run("--input", file(REFUSED[cause]()), status=1)
    assert cause in run.stderr and not run.stdout


def test_a_huge_or_later_file_is_refused(ktop, home):
    with open(home / "huge", "wb") as huge:
        huge.truncate(1 << 30)
    assert "over 256 MB" in ktop.run("--input", home / "huge", status=1).stderr
    later = Recorded(version=2).seconds(0, 1, 1, "f").write(home)
    assert "use a later ktop" in ktop.run("--input", later, status=1).stderr


@pytest.mark.parametrize("flags", ["--trace", "--mem", "--symfs /", "--sym-annotate f", "-C 0"])
def test_a_flag_that_cannot_apply_is_refused(ktop, file, flags):
    run = ktop.run("--input", file("a;b 1\n"), *flags.split(), status=2)
    assert flags.split()[0] in run.stderr


@needs_whole_system
def test_waits_survive_the_round_trip(ktop, home):
    path = home / "p"
    ktop.run("--off-cpu", "-e", "cpu-clock", "-g", "--format=pprof", "-o", path, "--", "sh", "-c",
             "sleep 0.1")
    profile = ktop.profile("--input", path, "--sort", "state")
    periods = Counter({report["event"]: report["period"] for report in profile.reports})
    assert periods["wall"] >= periods["off-cpu"] > 0
    assert profile.period(state="blocked")
    alone, = ktop.profile("--input", path, "--sort", "state", "-e", "wall").reports
    assert alone in profile.reports
