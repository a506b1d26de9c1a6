"""One Chromium for all tests of the page."""

import tempfile
from pathlib import Path

import pytest

from harness import Children
from harness.browser import Browser
from harness.page import Page


@pytest.fixture(scope="session")
def browser():
    children = Children()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            browser = Browser(children, Path(folder))
            yield browser
            browser.close()
        finally:
            children.end_all()


@pytest.fixture
def show(ktop, home, browser):
    """Opens the page of a run. The test fails if the page has an error or makes a request."""
    def run(*args, fragment=""):
        if args:
            ktop.run("--format=html", "-o", "page.html", *args)
        return Page(browser, home / "page.html", fragment)

    yield run
    browser.resize()
    assert not browser.reported("Runtime.exceptionThrown")
    assert "error" not in {event["entry"]["level"] for event in browser.reported("Log.entryAdded")}
    assert {event["request"]["url"] for event in browser.reported("Network.requestWillBeSent")} == \
        {(home / "page.html").as_uri()}
