"""Works the page's timeline, and takes its downloads."""

import tempfile
from pathlib import Path

from .processes import wait_until

SHIFT = 8


def place_of(browser, part):
    box = browser.box("timeline")
    return {"x": box["x"] + part * box["width"], "y": box["y"] + 20}


def drag(browser, start, end, modifiers=0):
    """From one part of the timeline's width to another."""
    for kind, part in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
        browser.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                     modifiers=modifiers, **place_of(browser, part))


def swipe(browser, start, end):
    for kind, part in ("touchStart", start), ("touchMove", (start + end) / 2), ("touchMove", end):
        browser.call("Input.dispatchTouchEvent", type=kind, touchPoints=[place_of(browser, part)])
    browser.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])


def press_shifted(browser, *keys):
    for key in keys:
        browser.call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=SHIFT)


def download(browser, kind, home):
    """`kind` is pprof, folded or page. Returns the file, which is alone in a new folder."""
    folder = Path(tempfile.mkdtemp(dir=home))
    browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
    browser.events[:] = [event for event in browser.events
                         if event["method"] != "Page.downloadProgress"]
    browser.press("d")
    browser.click_on(f"download-{kind}")
    wait_until(lambda: any(event["state"] == "completed"
                           for event in browser.reported("Page.downloadProgress")), "the download")
    file, = folder.iterdir()
    return file
