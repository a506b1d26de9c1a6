"""How long Chromium takes to open a large page, and to paint its answer to a click or a key."""

import random
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from common import KTOP, ROUNDS, row, table
from harness import Children
from harness.browser import Browser
from harness.page import Page

FRAMES = 200_000
# A task that is queued while a frame is made runs once that is painted.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done({}))))"
STOPWATCH = f"""addEventListener("load", () => window.took = {PAINTED.format("performance.now()")});
for (const kind of ["click", "keydown", "input"])
    addEventListener(kind, event => window.took = {PAINTED.format(
        "performance.now() - event.timeStamp")}, true)"""


def write_stacks(path, functions):
    """Each stack shares some callers with an earlier one, and adds up to ten frames."""
    chance, stacks, frames = random.Random(1), [["program", "main"]], 0
    while frames < FRAMES * 1.03:  # a few are there already
        callers = chance.choice(stacks)
        more = [f"shop::Module{number % 97}::function_{number}"
                for number in chance.choices(range(functions), k=chance.randint(1, 10))]
        stacks.append(callers[:max(len(callers) - chance.randint(0, 3), 2)] + more)
        frames += len(more)
    path.write_text("".join(f"{';'.join(stack)} {chance.randint(1, 9)}\n" for stack in stacks))


def measure(browser, path):
    page = Page(browser, path)
    times = {"open": browser.evaluate("took")}
    assert len(page.profile["nodes"]) >= 3 * FRAMES
    for name, action in [
            ("zoom", lambda: browser.click(*page.at(3, 0.5))),
            ("reset", lambda: browser.click_on("reset")),
            ("invert", lambda: browser.click_on("invert")),
            ("functions", lambda: browser.click_on("view-functions")),
            ("sort by name", lambda: browser.click_on("sort-name")),
            ("sort by total", lambda: browser.click_on("sort-total")),
            ("select", lambda: browser.click_on("functions-0")),
            ("callers", lambda: browser.click_on("view-callers")),
            ("flame graph", lambda: browser.click_on("view-flame")),
            ("search", lambda: page.search("function")),
            ("next match", lambda: browser.press("Enter")),
            ("pattern", lambda: page.search(r"module\d+.*7$"))]:
        action()
        times[name] = browser.evaluate("took")
    return times


def page():
    table("A page of 200,000 frames in Chromium: ms", "Functions", "To open", "Slowest action")
    children = Children()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        try:
            browser = Browser(children, folder)
            browser.call("Page.addScriptToEvaluateOnNewDocument", source=STOPWATCH)
            for functions in 5_000, 50_000:
                stacks, html = folder / "stacks.folded", folder / f"{functions}.html"
                write_stacks(stacks, functions)
                subprocess.run([KTOP, "--input", stacks, "-o", html], check=True)
                runs = [measure(browser, html) for _ in range(ROUNDS)]
                times = {key: median(run[key] for run in runs) for key in runs[0]}
                opening, slowest = times.pop("open"), max(times, key=times.get)
                row(f"{functions:,}", f"{opening:.0f}", f"{times[slowest]:.0f} ({slowest})")
            browser.close()
        finally:
            children.end_all()
