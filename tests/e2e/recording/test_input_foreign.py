"""The forms that other tools' folded stacks take, and inputs that hold two sides."""

import re

import pytest

from harness.pprof import go_pprof, write_pprof

PLAIN = "app;main;parse 30\napp;main 10\nsh;read 5\n"
PAIR = "app;load;parse 100 300\napp;load;read 300 150\napp;gone 50 0\n"


@pytest.fixture
def file(home):
    def write(content, name="input"):
        (home / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return home / name

    return write


def figures(profile, *keys):
    return {row["symbol"]: tuple(row[key] for key in keys) for row in profile.rows()}


def test_the_first_field_is_the_root_frame_and_the_command(ktop, file):
    path = file("main;work 12\nmain 4\nother;work 4\n")
    assert figures(ktop.profile("--input", path, "--comms", "main"), "comm", "samples") == {
        "work": ("main", 12), "main": ("main", 4)}
    assert figures(ktop.profile("--input", path, "-s", "symbol"), "children")["main"] == (80,)
    assert ktop.report("--input", path, "--format=folded") == "main 4\nmain;work 12\nother;work 4\n"


@pytest.mark.parametrize("saved", [
    PLAIN.replace("\n", "\r"), PLAIN.encode("utf-16"), ("\ufeff" + PLAIN).encode("utf-16-be"),
    "# a;b 3\n" + PLAIN.replace("\n", ".0\n  "), PLAIN.replace(" ", "\t").replace("\n", ".\r\n")])
def test_a_file_reads_the_same_however_it_is_saved(ktop, file, saved):
    run = ktop.run("--input", file(saved), "--format=folded")
    assert (sorted(run.stdout.splitlines()), run.stderr) == (sorted(PLAIN.splitlines()), "")


@pytest.mark.parametrize("usual", [PLAIN, "_start;f 3\n", "cycles;sh;f 3\n", PAIR])
def test_an_odd_line_changes_no_other(ktop, file, usual):
    def rows(text):
        return {(report["event"], row["comm"], row["symbol"], row["period"], row.get("before"))
                for report in ktop.profile("--input", file(text)).reports for row in report["rows"]}

    clean = rows(usual)
    for odd in ("x 1", " 4", "x;y 2", "x::run;y 2", "no count", "x;thread 1 2", "x;y 0.25"):
        assert clean <= rows(f"{odd}\n{usual}"), odd


@pytest.mark.parametrize("text", ["r2;_start;main 3\nr2;_start;main;f 5\nr2;f 1\n",
                                  "wall;std::rt::lang_start;f 5\n",
                                  "app;f (bin\\x64\\a.py:3) 2\n"])
def test_names_that_look_like_ktops_own_forms_stay(ktop, file, text):
    assert ktop.report("--input", file(text), "--format=folded") == text


@pytest.mark.parametrize("text, events", [
    ("cycles;a;f 3\nmem_load_retired.l3_miss;a;f 1\nmem_load_retired.l3_miss;a;g 1\n",
     ["cycles", "mem_load_retired.l3_miss"]),
    ("inst_retired.any:u;python3.11;f 3\nls_dispatch.ld_dispatch;python3.11;f 1\n",
     ["inst_retired.any:u", "ls_dispatch.ld_dispatch"]),
    ("worker_pool.run_job;json.dumps;f 3\nworker_pool.wait_job;time.sleep;f 1\n", ["samples"])])
def test_vendors_events_are_kept_apart_on_any_machine(ktop, file, text, events):
    assert [report["event"] for report in ktop.profile("--input", file(text)).reports] == events


def test_joined_files_may_each_have_a_byte_order_mark(ktop, file):
    assert ktop.report("--input", file("\ufeffa;f 1\n" * 2), "--format=folded") == "a;f 2\n"


def test_odd_lines_are_told_of(ktop, file):
    run = ktop.run("--input", file(PLAIN + "cut;of\nx;thread 1 2\n 3\n"), "--format=json")
    assert "line 4: skipped" in run.stderr and "line 5: two numbers" in run.stderr
    assert (run.profile.samples(symbol="thread 1"), run.profile.total("samples")) == (2, 50)


def test_a_function_is_one_row_under_all_suffixes(ktop, file):
    path = file("".join(f"T.run_[0];total_[{mark}] 1\n" for mark in "ij01") + "T.run_[0];f_[w] 1")
    assert [(row["dso"], row["symbol"], row["samples"])
            for row in ktop.profile("--input", path).rows()] == [
        ("[jit]", "total", 4), ("[unknown]", "f", 1), ("[jit]", "T.run", 0)]


def test_decimal_counts_stay_exact(ktop, file):
    text = "a;f 0.25\na;g 0.75\na;h 1\n"
    path = file(text)
    assert figures(ktop.profile("--input", path), "self", "period") == {
        "f": (12.5, 0.25), "g": (37.5, 0.75), "h": (50, 1), "a": (0, 0)}
    ktop.run("--input", path, "-o", "converted.pb.gz")
    assert ktop.report("--input", "converted.pb.gz", "--format=folded") == text
    assert ktop.report("--input", file("a;f 2\n", "whole"), "--input", path,
                       "--format=folded") == text.replace("0.25", "2.25")


def test_two_counts_open_as_a_comparison(ktop, file):
    with open(file(PAIR)) as pipe:
        profile = ktop.profile("--input", "-", stdin=pipe)
    assert [(row["symbol"], row["before"], row["now"], row["change"])
            for row in profile.rows()][:3] == [
        ("parse", 100, 300, 200), ("read", 300, 150, -150), ("gone", 50, 0, -50)]
    shares = ktop.profile("--input", file(PAIR), "--compare=share")
    assert figures(shares, "change")["read"] == (-33.33,)
    run = ktop.run("--input", file(PAIR), "--format=folded")
    assert run.stdout == "app;load;parse 300\napp;load;read 150\n" and "later one" in run.stderr


HEAP = (("alloc_space", "bytes"), ("inuse_objects", "count"), ("inuse_space", "bytes"))


@pytest.fixture
def delta(home):
    return write_pprof(home / "delta", [
        (["fill", "main"], [4096, -1, 4096], {}), (["cache", "main"], [0, -2, -6144], {}),
        (["fill", "cache", "main"], [0, -1, -1024], {}), (["main"], [512, 1, 512], {})],
        types=HEAP, time=10**18, duration=10**9)


def test_a_delta_has_pprofs_numbers(ktop, delta):
    top = go_pprof(ktop, "-top", "-symbolize=none", "-unit=B", delta)
    theirs = [(name, int(flat), float(share), float(whole)) for flat, share, whole, name in
              re.findall(r"^ *(-?\d+)B +(\S+)% +\S+% +\S+ +(\S+)%  (.*)$", top, re.M)]
    report = ktop.profile("--input", delta).reports[0]
    assert report["period"] == int(re.search(r"of (\d+)B total", top)[1])
    # pprof prints its shares without their sign.
    assert [(row["symbol"], row["period"], abs(row["self"]), abs(row["children"]))
            for row in report["rows"]] == theirs
    assert [row["children"] for row in report["rows"]] == [-60.87, 26.09, -21.74]


def test_a_delta_keeps_its_signs_or_is_refused(ktop, delta):
    chosen = ("--input", delta, "-e", "inuse_space")
    assert re.search(r"Change +Fell +Rose.*\n +-6144 +6144 +0 +-52.17% +-60.87%",
                     ktop.report(*chosen))
    assert "\t-52.17\t-60.87\t2\t-6144\t" in ktop.report(*chosen, "--format=tsv")
    assert "4608 rose and 7168 fell" in ktop.report(*chosen, "--format=html")
    for flag in ("--format=folded", "--format=pprof", "--processes", f"--baseline={delta}"):
        assert "negative values" in ktop.run(*chosen, flag, status=1).stderr
    assert ktop.stacks("--input", delta, "-e", "alloc_space").total == 4608


def test_the_screen_shows_a_delta(terminal, delta, home):
    terminal.start("--input", delta)
    terminal.until(r"Fell +Rose(.|\n)*-6144 +6144 +0 +-52.2% +-60.9%")
    terminal.press("2")
    terminal.until(r"60.9% +-7168 +7168 +0 .*cache")
    terminal.press("P", "Enter")
    terminal.until(r"Saved \S+\.html")
    assert "4608 rose and 7168 fell" in next(home.glob("ktop-*.html")).read_text()


def test_pprofs_diff_base_is_a_before_and_an_after(ktop, home):
    old, new = (write_pprof(home / str(size), [(["f"], [size, 1, size], {})], types=HEAP)
                for size in (700, 200))
    go_pprof(ktop, "-proto", "-symbolize=none", "-output", "diff", "-diff_base", old, new)
    assert figures(ktop.profile("--input", "diff", "-e", "inuse_space"), "before", "now") == {
        "f": (700, 200)}
