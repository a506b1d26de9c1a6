"""Folders of many files, which are read ahead, in long slices, and for the screen newest first."""

import gzip
import re
import shutil

import pytest

from harness.fake_recording import Code, Recorded
from harness.pprof import message, varint

MINUTES = [*range(40), *range(50, 55)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Minute N has the function fN, with one to seven samples a second."""
    folder = tmp_path_factory.mktemp("long")
    for minute in MINUTES:
        recorded = Recorded()
        for second in range(60 * minute, 60 * minute + 60):
            recorded.second(second, busy=100, all=400).sample(second % 7 + 1, f"f{minute}", "main")
        recorded.write(folder, minute + 1)
    return folder


def samples_in(seconds):
    return sum(second % 7 + 1 for second in seconds if second // 60 in MINUTES)


def test_long_slices_end_with_each_report(ktop, folder):
    reports = ktop.profile("--input", folder, "-d", 333).reports
    assert [report["samples"] for report in reports] == [
        count for start in range(0, 3300, 333) if (count := samples_in(range(start, start + 333)))]
    assert sum(report["seconds"] for report in reports) == 60 * len(MINUTES)


def test_long_slices_leave_a_page_its_steps(ktop, folder):
    # With a report each second, no slice is longer.
    page = ktop.run("--input", folder, "--format=html").stdout
    assert page == ktop.run("--input", folder, "--format=html", "-d", 1).stdout


def test_long_slices_stay_in_their_steps_where_the_clock_was_set_back(ktop, folder, home):
    shutil.copytree(folder, home / "rec")
    Recorded().seconds(60 * 51, 120, 3, "again").write(home / "rec", 99)
    page = ktop.run("--input", home / "rec", "--format=html").stdout
    assert "again" in page
    assert page == ktop.run("--input", home / "rec", "--format=html", "-d", 1).stdout


def test_a_file_too_large_to_read_ahead_is_read_in_its_turn(ktop, home):
    paths = [Recorded().seconds(60 * serial, 2, 5, "f").write(home / "rec", serial)
             for serial in range(3)]
    with open(paths[1], "ab") as file:
        file.write(gzip.compress(message((99, bytes(9 << 20))), 1))
    assert ktop.profile("--input", home / "rec").samples() == 30


def test_the_screen_has_each_second_in_its_place(terminal, folder):
    terminal.start("--input", folder, before="export TZ=UTC;")
    terminal.until(r"recorded, 2700.0 s(.|\n)*up to 2020-03-01 03:55:00")
    assert "Partial" not in terminal.text()
    terminal.press(*"{" * 6)
    terminal.until(r"frozen, 1.0 s(.|\n)*up to 2020-03-01 03:54:00")
    terminal.until(rf"100.0% +100.0% +{samples_in([3239])}.0% .*f53")


def test_a_full_screen_keeps_an_unbroken_end(terminal, home):
    """Each file takes 64 kB. The oldest are small again, but would leave a hole."""
    for minute in range(45):
        callers = ["deep"] * (8000 if minute >= 5 else 1)
        Recorded().second(60 * minute).sample(100, f"f{minute}", *callers, f"root{minute}").write(
            home / "rec", minute)
    terminal.start("--input", home / "rec", "--history", "1M", "--no-children", "--sort", "symbol")
    terminal.resize(100, 60)
    terminal.until(r"recorded(.|\n)*start does not fit")
    shown = sorted(map(int, re.findall(r" f(\d+)\b", terminal.text())))
    assert shown == list(range(shown[0], 45)) and shown[0] > 5
    assert f"recorded, {len(shown)}.0 s" in terminal.text()


def test_a_stack_counts_once_for_each_stripped_caller_but_a_launcher(ktop, home):
    def stripped(name, offset=1):
        return Code(((f"{name}+0x{offset}", "", 0),), f"/bin/{name}", (("gap", "stripped"),))

    script = Code((("run", "job.rb", 1),), "[ruby]", (("managed", 1),))
    ruby, one, two = map(stripped, ["ruby", "one", "two"])
    recorded = Recorded().second(0)
    recorded.sample(100, "f", one, two, stripped("one", 2), "main")
    recorded.sample(200, "f", script, two, ruby, one)
    recorded.sample(300, "f", two, ruby, one)
    recorded.sample(400, one, "g", "main")
    told = ktop.run("--input", recorded.write(home / "rec"), "--batch").stderr
    assert sorted(re.findall(r"(\d+)% of (samples|stacks) .*?: (\w+) is stripped", told)) == [
        ("30", "stacks", "ruby"), ("40", "samples", "one"), ("60", "stacks", "two")]


def label(*fields):
    return 3, message(*fields)


def test_every_encoding_of_a_sample_is_the_same(ktop, home):
    comm, fixed = label((1, 4), (2, 5)), varint(20 << 3 | 5) + bytes(4)
    samples = [message((1, b"\1" + varint(1 << 40)), (2, b"\1"), comm),
               message((1, 1), (1, 1 << 40), (2, 1), comm),
               message(comm, (1, b"\1"), (2, 1), (21, "new")) + fixed + message((1, 1 << 40))]
    tables = message((1, message((1, 1), (2, 1))),
                     (4, message((4, message((1, 7))), (1, 1))),
                     (4, message((1, 1 << 40), (4, message((1, 1))))),
                     (5, message((1, 7), (2, 2))), (5, message((1, 1), (3, 3))),
                     *((6, text) for text in ["", "count", "leaf", "main", "comm", "shop"]))
    pieces = [*(message((2, sample)) for sample in samples * 2), tables]
    (home / "input").write_bytes(b"".join(map(gzip.compress, pieces)))
    assert ktop.run("--input", home / "input", "--format=folded").stdout == "shop;main;leaf 6\n"

    for sample in b"\x0a\x01\x80\x10\x01", b"\x0d1234\x10\x01", b"\x10\x01\x18\x01", b"\x0a\x7f":
        (home / "input").write_bytes(message((2, sample)) + tables)
        assert re.search("not perf.data.*or is damaged",
                         ktop.run("--input", home / "input", status=1).stderr)
