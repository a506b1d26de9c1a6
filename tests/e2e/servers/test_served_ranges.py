"""The routes of --listen that show the past: ranges, the folder, comparisons, and --input."""

import json
import re
import subprocess
import sys
from collections import Counter
from datetime import datetime, timezone

import pytest

from harness import needs_sampling, wait_until
from harness.fake_recording import NIGHT, Recorded, at
from harness.pprof import Pprof
from harness.server import Server, fetch

PPROF = "/debug/pprof/profile"
SAMPLE = 10**7  # nanoseconds, in a made-up recording


def browse(ktop, *args, **options):
    return Server(ktop, "--input", *args, event=None, **options)


def profile_of(server, query=""):
    reply = server.get(f"/profile.json?{query}")
    assert reply.status == 200, reply.body
    return json.loads(reply.body)


def with_whole_timeline(server, query=""):
    return wait_until(lambda: "being read" not in str((now := profile_of(server, query))["missing"])
                      and now, "the folder's timeline")


def selves(profile, weights=None):
    """Samples of a made-up recording, by innermost function."""
    sums = Counter()
    for frame, weight in zip(profile["nodes"][1::3], weights or profile["nodes"][2::3]):
        sums[profile["frames"][frame][0]] += weight / SAMPLE
    return +sums


def refusal(server, path):
    reply = server.get(path)
    return f"{reply.status} {reply.body.decode()}"


def stamp(milliseconds):
    return f"{datetime.fromtimestamp(milliseconds / 1000, timezone.utc):%FT%T.%f}"[:-3] + "Z"


@pytest.fixture
def night(home):
    """A calm minute, a minute that was not recorded, and a busy half minute."""
    Recorded().seconds(0, 60, 10, "calm", "main").write(home / "night")
    Recorded().seconds(120, 30, 50, "busy", "main").write(home / "night", 2)
    return home / "night"


def test_a_recording_is_served_by_range_until_ktop_is_ended(ktop, night):
    server = browse(ktop, night)
    whole = profile_of(server)
    assert selves(whole) == {"calm": 600, "busy": 1500}
    assert whole["served"] == {"live": False, "since": NIGHT * 1000, "until": (NIGHT + 150) * 1000}
    assert sum(whole["timeline"]["seconds"]) == 90

    for query in (f"since={at(50)}&until={at(125)}", f"until={at(125)}&&since={at(50)}",
                  "since=2020-03-01T04:00:50+01:00&until=2020-03-01+03:02:05%2B00:00"):
        part = profile_of(server, query)
        assert selves(part) == {"calm": 100, "busy": 250}
        assert part["timeline"] == whole["timeline"]
        pulled = Pprof(server.get(f"{PPROF}?{query}").body)
        assert (pulled.total(function="calm"), pulled.total(function="busy")) == (100, 250)
        assert pulled.duration == 15 * 10**9
    page = server.get(f"/?since={at(120)}").body
    assert b'["busy",' in page and b'["calm",' not in page
    assert Pprof(server.get(PPROF).body).total() == 2100

    both = profile_of(server, f"since={at(120)}&before_since={at(0)}&before_until={at(20)}")
    assert selves(both) == {"busy": 1500}
    assert selves(both, both["baseline"]["self"]) == {"calm": 200}
    assert both["baseline"]["before"] * 200 * SAMPLE == pytest.approx(10)  # percent of a core
    assert server.get("/profile.json", headers={"Host": "example.test"}).status == 403
    assert server.run.stop().stdout == ""


def test_a_wrong_parameter_is_named(ktop, night):
    server = browse(ktop, night)
    for path, words in {
        "/?sinse=-5m": "400 unknown parameter 'sinse'",
        "/profile.json?seconds=5": "400 unknown parameter 'seconds'",
        f"{PPROF}?before_since=-5m": "400 unknown parameter 'before_since'",
        "/metrics?since": "400 unknown parameter 'since'",
        "/?%1b%ff=1": r"400 unknown parameter '\x1b\xff'",
        "/?since": "400 since needs a value",
        "/?since=": "400 bad value '' for since",
        "/?until=%ff": r"400 bad value '\xff' for until",
        "/?before_until=soon": "400 bad value 'soon' for before_until",
        "/?since=-5m&since=-6m": "400 since is given twice",
        "/?since=-5m&until=-6m": "400 the range is empty",
        f"{PPROF}?seconds=5&since=-5m": "400 seconds is for",
        f"/?since={at(70)}&until={at(80)}": "404 ktop has nothing from that range",
        f"{PPROF}?since=-5m": "404 ktop has nothing from that range",
        "/profile.json?before_since=-5m": "404 ktop has nothing from the range to compare with",
        "/metrics": "404 only a live run",
    }.items():
        assert refusal(server, path).startswith(words)
    assert "drop --format" in ktop.run("--input", night, "--listen", 0, "--format=json",
                                       status=2).stderr


def test_a_recording_that_the_history_holds_in_long_steps_is_still_cut_by_the_second(ktop, home):
    for serial in range(8):
        file = Recorded()
        for second in range(500 * serial, 500 * serial + 500):
            file.second(second).sample(1, f"f{second % 100}", "main")
        file.write(home / "long", serial)
    server = browse(ktop, home / "long", "--history=1M")
    assert sum(selves(profile_of(server)).values()) == 4000
    query = f"since={at(1997)}&until={at(2001)}"
    assert selves(profile_of(server, query)) == {"f97": 1, "f98": 1, "f99": 1, "f0": 1}
    assert Pprof(server.get(f"{PPROF}?{query}").body).total() == 4
    server.run.stop()


def test_a_recording_that_the_history_cannot_hold_is_served_whole(ktop, home):
    for minute in range(40):
        Recorded().second(60 * minute).sample(2, "f", *["deep"] * 8000, f"root{minute}").write(
            home / "deep", minute)
    server = browse(ktop, home / "deep", "--history=1M")
    whole = profile_of(server)
    assert (whole["samples"], sum(whole["timeline"]["seconds"])) == (80, 40)
    assert profile_of(server, f"since={at(600)}")["timeline"] == whole["timeline"]
    server.run.stop()


def test_an_input_without_times_is_compared_with_a_baseline(ktop, home):
    (home / "before.folded").write_text("shop;main;gone 30\nshop;main;kept 10\n")
    server = browse(ktop, "-", "--baseline", "before.folded", stdin=subprocess.Popen(
        ["echo", "shop;main;kept 20"], stdout=subprocess.PIPE).stdout)
    profile = profile_of(server)
    assert selves(profile).keys() == {"kept"}
    assert selves(profile, profile["baseline"]["self"]).keys() == {"gone", "kept"}
    assert refusal(server, "/?since=-5m").startswith("400 the input has no times")


@needs_sampling
def test_a_live_page_covers_folder_and_history_and_no_second_twice(ktop, workloads, night):
    baseline = Recorded().seconds(0, 2, 10, "gone", "main").write(night.parent / "baseline")
    (night / "web1-20200301T030300Z-000003.pb.gz").write_text("damaged")
    server = Server(ktop, "-g", "-F", 100, "--record", night, "--baseline", baseline, "-o",
                    "/dev/null", "--", sys.executable, "-c", "while True: pass", "a secret")
    wait_until(lambda: len(list(night.glob("*.pb.gz"))) == 4, "a slice in the folder")
    assert selves(profile := profile_of(server), profile["baseline"]["self"]) == {"gone": 20}

    whole = with_whole_timeline(server, f"since={at(0)}")
    assert (selves(whole)["calm"], selves(whole)["busy"]) == (600, 1500)
    assert whole["timeline"]["edges"][0] == NIGHT * 1000
    assert "Files that cannot be read are left out: 1." in whole["missing"]
    assert selves(profile_of(server, f"until={at(5)}")) == {"calm": 50}

    # The run's first slice is in both places.
    until = f"until={stamp(whole['served']['until'])}"
    own = profile_of(server, f"since={at(1000)}&{until}")
    pulled = Pprof(server.get(f"{PPROF}?since={at(0)}&{until}").body)
    assert pulled.total() == whole["samples"] == 2100 + own["samples"]
    for seconds, end in ((pulled.duration / 10**9, own["end"]),
                         (sum(whole["timeline"]["seconds"]), whole["timeline"]["edges"][-1])):
        assert seconds == pytest.approx(90 + (end - own["start"]) / 1000, abs=0.05)
    assert b"secret" not in server.get("/").body
    assert "skipping" not in server.run.stop(status=143).stderr


@needs_sampling
def test_an_earlier_run_of_another_event_is_shown_but_not_added(ktop, night):
    server = Server(ktop, "-g", "--record", night, "--", "sleep", 100, event="page-faults")
    assert profile_of(server, f"until={at(5)}")["event"] == "cpu-clock"
    for route in "/", PPROF:
        assert refusal(server, f"{route}?since={at(0)}").startswith("400 an earlier run had other")
    assert "other events" in str(with_whole_timeline(server)["missing"])
    server.run.stop(status=143)


@needs_sampling
def test_the_screen_serves_its_baseline(terminal, workloads, night):
    terminal.start("-e", "cpu-clock", "-g", "-d", 0.2, "-p", workloads.start("spinner").pid,
                   "--baseline", night, "--listen", 0)
    terminal.until("listening on")
    port = int(re.search(r"listening on http://127.0.0.1:(\d+)/", terminal.text())[1])
    profile = json.loads(fetch(port, "/profile.json").body)
    assert selves(profile, profile["baseline"]["self"]) == {"calm": 600, "busy": 1500}


@needs_sampling
def test_a_full_history_drops_its_oldest_seconds(ktop, workloads):
    server = Server(ktop, "-c", 3, "-g", "--history=1M", "-o", "/dev/null", "--",
                    workloads.build("many_stacks"), 10**9, event="page-faults")
    first = profile_of(server)["served"]["since"]
    wait_until(lambda: server.get(f"{PPROF}?until={stamp(first + 100)}").status == 404,
               "a full history")
    later = profile_of(server, "since=-1h")
    assert later["samples"] and later["timeline"]["edges"][0] > first
    server.run.stop(status=143)
