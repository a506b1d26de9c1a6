"""The flame graph page, in a real browser with a real mouse and keyboard."""

import re

import pytest
from pytest import approx

from harness import FRAME_POINTERS, needs_sampling, needs_whole_system, wait_until
from harness.page import HUES

pytestmark = needs_sampling

EACH_FAULT = ("--call-graph=fp", "-e", "page-faults", "-c", 1)


@pytest.fixture
def paths(show, workloads):
    return show(*EACH_FAULT, "--dsos", "call_paths", "--symbols", "touch,shared", "--",
                workloads.build("call_paths", [*FRAME_POINTERS, "-O0"]))


def test_the_mouse_tells_zooms_and_resets(paths, browser):
    depth, _ = paths.find("main")
    assert [paths.tooltip(depth + 1, part)[0] for part in (0.01, 0.49, 0.51, 0.99)] == \
        ["left", "left", "right", "right"]
    assert paths.tooltip(depth + 2, 0.1) == [
        "shared", "call_paths (native)",
        f"{paths.share(500)} total, {paths.share(100)} self, 500 samples"]

    browser.click(*paths.at(depth + 1, 0.75))
    assert [paths.tooltip(depth + 2, part)[0] for part in (0.01, 0.59, 0.61)] == \
        ["shared", "shared", "touch"]
    assert paths.tooltip(depth + 2, 0.8)[2].endswith("200 samples, 40.00% of the zoom")
    browser.click(*paths.at(depth, 0.5))
    assert paths.tooltip(depth + 1, 0.25)[0] == "left"

    browser.click(*paths.at(depth + 1, 0.75))
    browser.click_on("reset")
    assert paths.tooltip(depth + 1, 0.25)[0] == "left"


def test_search_counts_a_stack_once(paths, browser):
    assert paths.search("SHARED") == f"1 name matches: {paths.share(800)}"
    depth, part = paths.find("shared", 0.25)
    assert paths.colour(depth, part)[0] == approx(HUES["match"], abs=13)
    browser.press("Escape")
    assert paths.colour(depth, part)[0] == approx(HUES["native"], abs=13)
    assert paths.search("h").endswith(f"match: {paths.share(1000)}")  # at up to four depths
    assert paths.search("absent") == "Nothing matches"


def test_the_keyboard_reaches_everything(paths, browser):
    browser.press(*["ArrowDown"] * 12)
    assert paths.chosen == "touch"
    browser.press("ArrowUp", "ArrowUp")
    assert paths.chosen == "left"
    browser.press("ArrowRight", "Enter", "ArrowLeft")
    assert paths.chosen == "right"
    browser.press("Backspace", "ArrowDown")
    assert paths.chosen == "left"

    paths.search("touch")
    for key, samples in ("Enter", 400), ("n", 300), ("n", 200), ("n", 400):
        browser.press(key)
        assert f" {samples} samples" in browser.text("figures")
    browser.press("Escape")
    assert (paths.chosen, browser.text("matches")) == ("all", "")


def test_light_and_dark(paths, browser):
    assert paths.colour(3, 0.5)[1] > 0.6
    browser.click_on("theme")
    browser.press("Enter")
    assert paths.colour(3, 0.5)[1] < 0.4
    browser.click_on("theme")
    browser.call("Emulation.setEmulatedMedia",
                 features=[{"name": "prefers-color-scheme", "value": "dark"}])
    wait_until(lambda: paths.colour(3, 0.5)[1] < 0.4, "the system's dark theme")
    browser.call("Emulation.setEmulatedMedia", features=[])


def test_the_policy_forbids_loading_and_foreign_script(paths, browser):
    beside = paths.path.with_name("beside.js")
    beside.write_text("window.ran = true")
    assert browser.evaluate("""new Promise(resolve => {
        const add = members => document.body.append(
            Object.assign(document.createElement("script"), members));
        add({ textContent: "window.ran = true" });
        add({ src: "beside.js", onload: resolve, onerror: () => resolve(window.ran ?? "refused") });
    })""") == "refused"
    assert "default-src 'none'" in paths.source and not re.search("https?:", paths.source)
    browser.open(paths.path)


def expect_kind(page, name, kind):
    place = page.find(name, 0.3)
    assert page.tooltip(*place)[1].rstrip(")").endswith(kind)
    assert page.colour(*place)[0] == approx(HUES[kind], abs=13)


def test_inlined_code_has_its_colour(show, workloads):
    page = show("-g", "--inline", "--", workloads.build("inlined"), 200)
    expect_kind(page, "middle", "inlined")
    expect_kind(page, "outer", "native")


def test_generated_code_has_its_colour_under_its_mark(show, workloads):
    page = show("-g", "--duration", 0.3, "-p", workloads.start("anonymous_loop").pid)
    assert page.find("[broken]")[0] == 2
    expect_kind(page, "[unknown]", "JIT")


@needs_whole_system
def test_kernel_code_has_its_colour(show, workloads, browser):
    page = show("-U", "--", workloads.build("zeroes"), 200)
    browser.press("ArrowDown", "ArrowDown", "Enter")
    expect_kind(page, page.chosen, "kernel")


@pytest.mark.parametrize("name, shown", [
    ("</script><b>&lt", "</script><b>&lt"),
    ('<!--<script>"\\', '<!--<script>"\\'),
    ("\udcff\u2028\u202e\n処", "\\xff\\xe2\\x80\\xa8\\xe2\\x80\\xae\\x0a処"),
], ids=["end tag", "comment", "bytes"])
def test_any_name_is_only_text(show, workloads, name, shown):
    page = show("--duration", 0.2, "-p", workloads.start("anonymous_loop", name).pid)
    assert page.tooltip(1, 0.5)[0] == shown


def test_an_empty_profile_says_so(show, browser):
    show("--comms", "nobody", "--", "true")
    assert browser.box("empty")["height"]
    browser.press("ArrowDown", "Enter", "n", "Escape")


def test_a_quarter_of_a_million_frames(show, workloads, browser):
    page = show(*EACH_FAULT, "-m", "4M", "--",
                workloads.build("many_stacks", [*FRAME_POINTERS, "-O0"]),
                2700)
    assert len(page.profile["nodes"]) / 3 > 230_000
    assert float(page.search("heads").split()[-1][:-1]) > 95
    browser.press("Enter", *["ArrowDown"] * 8, "Enter", *["ArrowDown"] * 40)
    assert page.chosen in ("heads", "tails")
    assert browser.evaluate("document.getElementById('scroller').scrollTop") > 0


def test_the_heading_names_the_program_and_says_why_there_are_no_callers(show, workloads, browser):
    page = show("-e", "cpu-clock", "--comms", "zeroes", "--", workloads.build("zeroes"), 50)
    assert browser.text("title") == f"zeroes on {page.profile['host']}"
    assert re.match(r"cpu-clock.* \d\d:\d\d:\d\d", browser.text("context"))
    assert "zeroes" in browser.text("filter")
    assert browser.box("no-stacks")["height"]
