"""Drives a headless Chromium by its DevTools protocol, over a pair of pipes."""

import json
import os
import select
import subprocess

from .processes import PATIENCE, needs_program, wait_until

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe")
WIDTH, HEIGHT = 1200, 700
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}  # for what the browser itself does on them


class Browser:
    """One tab. `events` has all that the page has reported since it was opened."""

    def __init__(self, children, folder):
        needs_program("chromium")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it will not start as root
        self._process = children.start(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", "chromium", *FLAGS,
             *sandbox, f"--user-data-dir={folder}", "about:blank"],
            env={**os.environ, "HOME": str(folder), "TMPDIR": str(folder)}, bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._unread = b""
        self._calls = 0
        self._session = {}
        self.events = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize()

    def resize(self, width=WIDTH, height=HEIGHT):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def close(self):
        self._process.stdin.close()
        self._process.wait(PATIENCE)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            more = self._process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self._receive()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def reported(self, method):
        self.evaluate("0")
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, fragment=""):
        self.visit(path.as_uri() + fragment)

    def visit(self, url):
        self.evaluate("0")
        self.events.clear()
        # Only a change of the fragment would not load the page anew.
        if "loaderId" not in self.call("Page.navigate", url=url):
            wait_until(lambda: self.reported("Page.navigatedWithinDocument"), "the fragment")
            self.call("Page.reload")
        wait_until(lambda: self.reported("Page.loadEventFired"), "the page")

    def text(self, name):
        return self.evaluate(f"document.getElementById('{name}').textContent")

    def box(self, name):
        return self.evaluate(f"document.getElementById('{name}').getBoundingClientRect().toJSON()")

    def point(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x, y):
        self.point(x, y)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click_on(self, name):
        box = self.box(name)
        self.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0),
                      text=key if len(key) == 1 else "\r" * (key == "Enter"))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
