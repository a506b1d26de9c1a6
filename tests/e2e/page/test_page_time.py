"""The page's timeline and downloads. What ktop itself says of a range is the right answer."""

import re
import subprocess
from urllib.parse import parse_qsl

import pytest
from pytest import approx

from harness import needs_sampling, wait_until
from harness.fake_recording import Code, Recorded, at
from harness.page_time import SHIFT, download, drag, press_shifted, swipe
from harness.pprof import Pprof, go_pprof
from harness.server import Server

ODD = "a;b</script>\x1b<é>"
KERNEL = Code((("vfs_read", "", 0),), "[kernel]", (("kernel", 1),))
SCRIPT = Code((("handle", "", 0),), "[python]", (("managed", 1),))
INLINED = Code((("hash", "", 0), ("parse", "", 0)))


def record(folder, event="cpu-clock"):
    """Ten seconds. `parse` grows in each, `early` ends after five, and `late` then begins."""
    file = Recorded(event=event)
    for second in range(10):
        file.second(second, busy=100, all=400, lost=int(second == 3))
        file.sample(second + 1, "parse", "main").sample(4, INLINED, "main")
        file.sample(40, "early" if second < 5 else "late", "main")
        file.sample(3, KERNEL, ODD, "parse", "main").sample(2, KERNEL, SCRIPT, comm="worker")
        file.sample(1, "parse", stack="truncated-dump-full")
    file.write(folder)
    return "--input", folder, "-g", "--inline"


def between(since, until):
    return "--since", at(since), "--until", at(until)


def times(since, until, prefix=""):
    return {f"{prefix}since": at(since).replace("Z", ".000Z"),
            f"{prefix}until": at(until).replace("Z", ".000Z")}


def figures(browser):
    """The table of functions, and what the footer says of the whole."""
    browser.press("1")
    whole = browser.text("figures")
    browser.press("2")
    rows = browser.evaluate("[...document.querySelectorAll('#functions .body > div')]"
                            ".map(row => row.textContent)")
    browser.press("1")
    assert len(rows) > 2
    return whole, sorted(rows)


def rows_of(ktop, *args):
    report = ktop.profile("--sort", "comm,dso,sym", "--children", *args).reports[0]
    # A page has its names as escaped text.
    return {(row.pop("comm"), row.pop("dso"), row.pop("symbol").replace("\x1b", "\\x1b")): row
            for row in report["rows"]}


@pytest.mark.parametrize("event", ["cpu-clock", "cycles"])
def test_a_range_in_a_file_is_exact_and_so_are_its_downloads(ktop, home, show, browser, event):
    recording = record(home / "night", event)
    show(*recording, *between(2, 7))
    expected = figures(browser)

    page = show(*recording)
    whole = figures(browser)
    drag(browser, 0.65, 0.25)
    assert page.address == times(2, 7)
    assert "5.000 s  samples 275  lost 1" in browser.text("summary")
    page.back()
    assert browser.text("figures") == whole[0]
    drag(browser, 0.25, 0.65)
    assert figures(browser) == expected

    folded, pprof = (download(browser, kind, home) for kind in ("folded", "pprof"))
    assert folded.name == "ktop-web1-20200301T030002Z-5s.folded"
    assert pprof.name == "ktop-web1-20200301T030002Z-5s.pb.gz"
    assert folded.read_text() == ktop.report("--format=folded", *recording, *between(2, 7))
    assert folded.read_text() == ktop.report("--format=folded", "--input", pprof, "--inline")
    assert rows_of(ktop, "--input", pprof, "--inline") == rows_of(ktop, *recording, *between(2, 7))
    # The page does not know why a stack was cut, so no cause may be made up for it.
    assert "truncated" in ktop.run("--batch", *recording).stderr
    assert "truncated" not in ktop.run("--batch", "--input", pprof).stderr
    top = go_pprof(ktop, "-top", "-unit=ms", pprof)
    assert "Duration: 5s, Total samples = 2750ms" in top
    assert re.search(r" 1200ms .* early\n", top) and re.search(r" 200ms .* hash \(inline\)\n", top)


def test_keys_touch_and_typed_times_choose_a_range(home, show, browser):
    page = show(*record(home / "night"))
    browser.press("t", "ArrowRight", "ArrowRight")
    press_shifted(browser, "ArrowRight", "ArrowRight")
    assert browser.text("time-status").endswith("(3 s)") and not page.address
    browser.press("Enter")
    assert page.address == times(1, 4)
    browser.press("End", "Escape", "Backspace")
    assert not page.address

    browser.resize(375, 667)
    swipe(browser, 0.55, 0.85)
    wait_until(lambda: page.address == times(5, 9), "the range")
    assert browser.evaluate("document.documentElement.scrollWidth") == 375

    browser.click_on("time-exact")
    browser.evaluate("document.getElementById('times-since').stepDown(2)")
    browser.click_on("times-take")
    assert page.address == times(3, 9)

    for fragment in f"#since={at(60)}", "#until=noon", f"#before_since={at(60)}":
        show(fragment=fragment)
        assert "does not have that range" in browser.text("time-notice")
        assert "samples 555" in browser.text("summary")


def test_two_ranges_compare_as_with_a_baseline(ktop, home, show, browser):
    recording = record(home / "night")
    ktop.run(*recording, *between(0, 3), "-o", "before.pb.gz")
    show(*recording, *between(3, 10), "--baseline", "before.pb.gz")
    after_it = figures(browser)
    show(*recording, *between(6, 10), "--baseline", "before.pb.gz")
    last = figures(browser)
    assert any("early" in row and "gone" in row for row in last[1])

    show(*recording, "--baseline", "before.pb.gz")
    drag(browser, 0.65, 0.95)
    assert figures(browser) == last

    page = show(*recording)
    browser.click_on("time-compare")
    drag(browser, 0.05, 0.25)
    assert figures(browser) == after_it
    browser.click_on("time-compare")
    assert "before" not in browser.text("figures")
    drag(browser, 0.65, 0.95)
    drag(browser, 0.05, 0.25, SHIFT)
    assert page.address == {**times(6, 10), **times(0, 3, "before_")}
    assert figures(browser) == last

    download(browser, "page", home).replace(page.path)
    show()
    assert figures(browser) == last


def test_downloads_keep_the_zoom_and_nothing_outside_the_range(home, show, browser):
    page = show(*record(home / "night"), fragment='#zoom=["shop","main","parse"]')
    drag(browser, 0.05, 0.15)
    folded = download(browser, "folded", home)
    assert folded.name == "ktop-web1-20200301T030000Z-2s-parse.folded"
    odd = "shop;main;parse;a\\x3bb</script>\\x1b<é>;vfs_read_[k] 6\n"
    assert folded.read_text() == f"shop;main;parse 3\n{odd}shop;main;parse;hash 8\n"
    pprof = Pprof.read(download(browser, "pprof", home))
    assert pprof.total() == 17 and "filter:  zoomed to parse" in pprof.comments

    download(browser, "page", home).replace(page.path)
    page = show()
    assert page.chosen == "parse" and "~17 samples" in browser.text("figures")
    assert "late" not in [name for name, *_ in page.profile["frames"]]
    drag(browser, 0.6, 0.9)
    assert "~9 samples" in browser.text("figures")

    both = f"{odd}worker;handle;vfs_read_[k] 4\n"
    for fragment in '#inverted=1&zoom=["vfs_read"]', "#view=callers&function=vfs_read":
        show(fragment=fragment)
        assert download(browser, "folded", home).read_text() == both


def until_text(browser, name, text):
    wait_until(lambda: text in browser.text(name), repr(text))


def query(browser):
    return dict(parse_qsl(browser.evaluate("location.search.slice(1)")))


def test_a_served_recording_gives_ranges_and_a_page_that_stands_alone(ktop, home, show, browser):
    recording = record(home / "night")
    page = show(*recording)
    drag(browser, 0.65, 0.95)
    drag(browser, 0.05, 0.25, SHIFT)
    expected = figures(browser)

    server = Server(ktop, *recording, event=None)
    browser.visit(f"http://127.0.0.1:{server.port}/")
    drag(browser, 0.65, 0.95)
    drag(browser, 0.05, 0.25, SHIFT)
    until_text(browser, "baseline", "against")
    assert query(browser) == {**times(6, 10), **times(0, 3, "before_")}
    assert figures(browser) == expected
    folded = download(browser, "folded", home)
    assert folded.read_text() == ktop.report("--format=folded", *recording, *between(6, 10))
    download(browser, "page", home).replace(page.path)

    # A time in a form that only the server reads is marked as well.
    paint = "document.getElementById('timeline').toDataURL()"
    marked = browser.evaluate(paint)
    browser.visit(browser.evaluate("location.href.replace(/before_since=[^&]*/, "
                                   "'before_since=9000d+ago')"))
    assert browser.evaluate(paint) == marked

    server.run.stop()
    drag(browser, 0.35, 0.45)
    until_text(browser, "time-notice", "The server is gone")
    assert browser.text("time-status").endswith("(4 s)")

    assert "connect-src 'self'" not in show().source.split("<style>")[0]
    assert figures(browser) == expected


@needs_sampling
def test_the_heading_names_each_program_of_several_pids(ktop, workloads):
    with subprocess.Popen(["yes"], stdout=subprocess.DEVNULL) as other:
        try:
            server = Server(ktop, "-p", f"{other.pid},{workloads.start('split').pid}")
            wait_until(lambda: b'"program":"split, yes"' in server.get("/profile.json").body,
                       "both names")
        finally:
            other.kill()


@needs_sampling
def test_a_live_page_follows_until_a_range_is_chosen(ktop, home, browser, workloads):
    def samples():
        return int(re.search(r"samples (\d+)", browser.text("summary"))[1])

    server = Server(ktop, "-g", "-p", workloads.start("split").pid)
    wait_until(lambda: b'"sixty"' in server.get("/profile.json").body, "a sample")
    browser.visit(f"http://127.0.0.1:{server.port}/#zoom=[%22split%22]&function=sixty")
    first = samples()
    assert browser.text("time-status").startswith("Following")
    wait_until(lambda: samples() > first, "more samples")
    assert browser.text("chosen") == "sixty" and "of the zoom" in browser.text("figures")
    browser.press("Escape")

    browser.press("t", "Home", "Enter")
    until_text(browser, "time-status", "Not following")
    assert set(query(browser)) == {"since", "until"}

    pprof = download(browser, "pprof", home)
    shown = re.search(r"~(\d+) samples, ([\d.]+)% of a CPU", browser.text("figures"))
    report, = ktop.profile("--input", pprof, "--sort", "process").reports
    seconds = Pprof.read(pprof).duration / 1e9
    assert report["samples"] == approx(int(shown[1]), abs=1)
    assert 100 * report["cpu_seconds"] / seconds == approx(float(shown[2]), abs=0.06)

    browser.evaluate("history.back()")
    until_text(browser, "time-status", "Following")
    server.run.stop()
    browser.press("t", "Home", "Enter")
    until_text(browser, "time-notice", "The server is gone")
    assert not browser.reported("Runtime.exceptionThrown")
