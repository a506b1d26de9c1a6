"""The profile inside a page, read without a browser, of recordings whose seconds are known."""

import json
import re
from collections import Counter
from itertools import accumulate
from urllib.parse import parse_qsl

import pytest
from pytest import approx

from harness import needs_sampling
from harness.fake_recording import NIGHT, Code, Recorded, at

SAMPLE = 10**7  # its weight


class PageProfile(dict):
    def __init__(self, page):
        super().__init__(json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1]))
        self.paths = [""]
        for node, (back, frame) in enumerate(zip(self["nodes"][3::3], self["nodes"][4::3]), 1):
            self.paths.append(f"{self.paths[node - back]};{self['frames'][frame][0]}".lstrip(";"))

    def samples(self, weights):
        return {path: weight / SAMPLE for path, weight in zip(self.paths, weights, strict=True)
                if weight}

    def step(self, index):
        numbers, width = self["steps"][index], 2 + ("cpuTimes" in self)
        return Counter(dict(zip(accumulate(numbers[::width]), numbers[1::width], strict=True)))

    def between(self, since, until):
        """The samples of each stack, from one edge to another."""
        first, last = (self.edges.index(edge) for edge in (since, until))
        weights = sum(map(self.step, range(first, last)), Counter())
        return self.samples(weights[node] for node in range(len(self.paths)))

    @property
    def edges(self):
        return [edge / 1000 - NIGHT for edge in self["timeline"]["edges"]]

    def check_sums(self):
        timeline, steps = self["timeline"], [self.step(i) for i in range(len(self["steps"]))]
        assert timeline["edges"] == sorted(set(timeline["edges"]))
        assert len(steps) == len(timeline["edges"]) - 1 <= 600
        assert [self["start"], self["end"]] == [timeline["edges"][0], timeline["edges"][-1]]
        assert [sum(step.values()) for step in steps] == timeline["weights"]
        assert sum(steps, Counter()) == +Counter(dict(enumerate(self["nodes"][2::3])))
        assert sum(timeline["wholes"]) == self["weight"]
        assert sum(timeline["samples"]) == self["samples"]
        assert sum(timeline["seconds"]) == approx(self["recorded"]["seconds"])
        assert sum(timeline["cpuTimes"]) == self["recorded"]["cpuTime"]
        return self


def page_of(ktop, *args):
    return PageProfile(ktop.run(*args, "--format=html").stdout)


@pytest.fixture
def night(home):
    """Three seconds of `parse`, nothing for a week, and two seconds of `render` beside a job."""
    Recorded().seconds(0, 3, 50, "parse", "main").write(home / "night")
    recorded = Recorded()
    for second in range(2):
        recorded.second(604800 + second).sample(20 + second, "render", "main")
        recorded.sample(10, "tick", comm="job", pid=30, tid=30)
    recorded.write(home / "night", 2)
    return ("--input", "night")


def test_a_gap_is_one_step_and_costs_the_others_no_detail(ktop, night):
    profile = page_of(ktop, *night).check_sums()
    assert profile.edges == [0, 1, 2, 3, 604800, 604801, 604802]
    assert profile["timeline"]["seconds"] == [1, 1, 1, 0, 1, 1]
    assert profile.between(1, 3) == {"shop;main;parse": 100}
    assert profile.between(604801, 604802) == {"shop;main;render": 21, "job;tick": 10}
    assert [profile[key] for key in ("host", "event", "stacks", "missing", "sampleWeight")] == [
        "web1", "cpu-clock", True, [], SAMPLE]
    assert not {"program", "state", "served"} & set(profile)


def test_shares_of_a_range_are_of_all_that_a_filter_hides_too(ktop, night):
    profile = page_of(ktop, *night, "--comms", "job", "--since", at(2)).check_sums()
    assert profile["timeline"]["weights"] == [0, 0, 10 * SAMPLE, 10 * SAMPLE]
    assert profile["timeline"]["wholes"] == [count * SAMPLE for count in (50, 0, 30, 31)]


def test_a_long_recording_has_longer_steps_that_are_as_exact(ktop, home):
    recorded, seconds = Recorded(), [second for second in range(2000) if second % 100 < 90]
    for second in seconds:
        recorded.second(second).sample(1 + second % 7, f"f{second % 3}", "main")
    profile = page_of(ktop, "--input", recorded.write(home / "long")).check_sums()
    assert len(profile["steps"]) > 300
    for index, (since, until) in enumerate(zip(profile.edges, profile.edges[1:])):
        within = [second for second in seconds if since <= second < until]
        assert profile["timeline"]["seconds"][index] == len(within)
        assert profile.between(since, until) == sum(
            (Counter({f"shop;main;f{second % 3}": 1 + second % 7}) for second in within), Counter())


def test_folded_stacks_have_no_times_and_name_no_program(ktop, home):
    (home / "stacks").write_text("python app.py --password x;work 5\n")
    profile = page_of(ktop, "--input", "stacks")
    assert not {"program", "start", "end", "timeline", "steps"} & set(profile)


@needs_sampling
def test_a_command_is_named_without_its_arguments(ktop, home):
    ktop.run("-e", "cpu-clock", "-d", 0.1, "-o", "page.html", "--", "/bin/sh", "-c",
             "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done", "hunter2")
    page = (home / "page.html").read_text()
    profile = PageProfile(page).check_sums()
    assert profile["program"] == "sh" and profile["weight"] and "hunter2" not in page
    assert sum(sum(step[2::3]) for step in profile["steps"]) == sum(profile["cpuTimes"])


def test_what_is_missing_is_of_the_whole_run_and_stays_text(ktop, home):
    stripped = Code((("[unknown]", "", 0),), "/srv/<script>", (("gap", "stripped"),))
    recorded = Recorded().seconds(0, 30, 100, stripped, "main").seconds(30, 90, 100, "ok", "main")
    page = ktop.run("--input", recorded.write(home / "shop"), "--format=html").stdout
    missing, = PageProfile(page)["missing"]
    assert missing.startswith("25% of samples have no name: <script> is stripped. Install")
    assert "<script> is" not in page


def test_a_frame_has_its_language(ktop, home):
    java = Code((("inner", "", 0), ("outer", "", 0)), "[java]", (("managed", 1),))
    recorded = Recorded().second(0).sample(1, java, "main")
    frames = page_of(ktop, "--input", recorded.write(home / "shop"), "--inline")["frames"]
    assert frames[2:] == [["main", "shop", "user"], ["outer", "[java]", "java"],
                          ["inner", "[java]", "inlined", "java"]]


def test_a_baseline_has_what_vanished_and_the_steps_stay_of_now(ktop, night, home):
    old = Recorded().seconds(-9, 4, 25, "gone", "main").sample(8, "parse", "main")
    profile = page_of(ktop, *night, "--baseline", old.write(home / "old")).check_sums()
    baseline = profile["baseline"]
    assert profile.samples(baseline["self"]) == {"shop;main;gone": 100, "shop;main;parse": 8}
    assert sum(baseline["self"]) * baseline["before"] == approx(27) and baseline["seconds"] == 4
    assert profile.between(0, 3) == {"shop;main;parse": 150}
    assert [baseline["noise"][side]["perSample"] for side in ("before", "now")] == approx(
        [1 / 4, 1 / 5])


def save_page(terminal, home, *keys):
    terminal.press(*keys, "P")
    terminal.until("Save this window")
    terminal.press("Home", "Enter")
    terminal.until(r"Saved \S+\.html")
    path, = home.glob("ktop-*.html")
    profile = PageProfile(path.read_text())
    path.unlink()
    return profile


@pytest.mark.parametrize("args", [("new", "--baseline", "old"), ("both",)])
def test_a_saved_page_compares_as_a_report_does(terminal, ktop, home, args):
    Recorded().seconds(0, 2, 50, "kept", "main").write(home / "new")
    Recorded().seconds(0, 3, 20, "gone", "main").write(home / "old")
    (home / "both").write_text("app;main;kept 5 9\napp;main;gone 7 0\n")
    terminal.start("--input", *args)
    terminal.until("gone")
    saved, report = save_page(terminal, home), page_of(ktop, "--input", *args)
    assert any(path.endswith("gone") for path in saved.samples(saved["baseline"]["self"]))
    for key in "frames", "nodes", "weight", "baseline":
        assert saved[key] == report[key]


def test_a_saved_page_opens_as_the_screen_was(terminal, home):
    odd = 'a&b "<c>" é+'
    recorded = Recorded().seconds(0, 2, 50, "gone", "main").seconds(2, 2, 70, "leaf", odd, "main")
    terminal.start("--input", recorded.write(home / "shop"), "-g", "--window", 2)
    terminal.until("recorded(.|\n)*leaf")

    def save(*keys):
        profile = save_page(terminal, home, *keys).check_sums()
        return profile, dict(parse_qsl(profile["state"], strict_parsing=True))

    profile, state = save("/", "lea", "Enter")
    assert state == {"view": "functions", "function": "leaf", "object": "shop", "search": "lea"}
    assert profile.edges == [2, 3, 4] and "baseline" not in profile
    assert save("Enter")[1] == {"view": "callers", "function": "leaf", "object": "shop"}
    assert save("2", "v")[1].items() >= {"view": "flame", "inverted": "1"}.items()
    state = save("3", "Down", "Down", "Down", "Enter")[1]
    assert state["view"] == "flame" and json.loads(state["zoom"]) == ["shop", "main", odd]

    profile = save("1", "[", "[", "b")[0]
    assert profile.samples(profile["baseline"]["self"]) == {"shop;main;gone": 100}
    assert profile.between(2, 4) == {f"shop;main;{odd};leaf": 140}
