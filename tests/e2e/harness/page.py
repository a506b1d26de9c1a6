"""Reads ktop's page in a browser as a user would."""

import colorsys
import json
import re
from urllib.parse import parse_qsl

from .processes import wait_until

LINE = 18
HUES = {"native": 28, "Python": 58, "kernel": 212, "JIT": 118, "inlined": 172, "match": 305}


class Page:
    def __init__(self, browser, path, fragment=""):
        self.browser = browser
        self.path = path
        self.source = path.read_text(encoding="utf-8", errors="strict")
        self.profile = json.loads(re.search(r'application/json">(.*?)</script>', self.source,
                                            re.DOTALL)[1])
        browser.open(path, fragment)

    @property
    def chosen(self):
        return self.browser.text("chosen")

    @property
    def address(self):
        return dict(parse_qsl(self.browser.evaluate("location.hash.slice(1)")))

    def back(self):
        before = self.address
        self.browser.evaluate("history.back()")
        wait_until(lambda: self.address != before, "the earlier address")

    def share(self, samples):
        return f"{100 * samples / self.profile['weight']:.2f}%"

    def at(self, depth, part, graph="graph"):
        """In the graph of callers, which grows upwards, -1 is the lowest line."""
        box = self.browser.box(graph)
        return box["x"] + part * box["width"], \
            box["bottom" if depth < 0 else "top"] + (depth + 0.5) * LINE

    def tooltip(self, *place):
        """The lines that the mouse brings up there."""
        self.browser.point(*self.at(*place))
        hidden = self.browser.evaluate("document.getElementById('tooltip').hidden")
        return [""] if hidden else self.browser.text("tooltip").split("\n")

    def find(self, name, part=0.5):
        """The place of the topmost frame of that name, so far across the graph."""
        return next((depth, part) for depth in range(20) if self.tooltip(depth, part)[0] == name)

    def colour(self, depth, part):
        """Hue and lightness, above the label."""
        pixel = self.browser.evaluate(f"""(graph => [...graph.getContext("2d").getImageData(
            {part} * graph.width, {depth * LINE + 2}, 1, 1).data])(document.getElementById("graph"))
            """)
        hue, lightness, _ = colorsys.rgb_to_hls(*(value / 255 for value in pixel[:3]))
        return 360 * hue, lightness

    def search(self, text):
        self.browser.press("/")
        self.browser.call("Input.insertText", text=text)
        return self.browser.text("matches")

    def texts(self, selector):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)")

    def rows(self, table="functions"):
        """The rows in sight, in order: each name with its figures."""
        return dict(self.browser.evaluate(f"""
            [...document.querySelectorAll("#{table} .body > div")].map(row => [
                row.querySelector(".name span").textContent,
                [...row.querySelectorAll(".figure")].map(cell => cell.textContent)])"""))
