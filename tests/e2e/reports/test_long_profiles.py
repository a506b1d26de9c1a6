"""Profiles with more stacks than fit in memory lose callers, say so, and keep their self shares."""

import json
import random
import re
from collections import Counter

import pytest

from harness.pprof import go_pprof, write_pprof
from harness.sanitizer import not_under

SHORTENED = r"([\d.]+)% of the stacks were shortened"


def write_stacks(path, count, depth=40):
    """Each stack has callers of its own, and one of 50 innermost frames. Returns their samples."""
    dice = random.Random(count)
    callers = [f"caller{number}" for number in range(300)]
    leaves = dice.choices([f"leaf{number}" for number in range(50)], range(1, 51), k=count)
    path.write_text("".join(f"app;{';'.join(dice.choices(callers, k=depth))};{leaf} 1\n"
                            for leaf in leaves))
    return Counter(leaves)


def self_samples(ktop, *args):
    rows = json.loads(ktop.report("--format=json", "--no-children", "--sort", "symbol", "-E", 0,
                                  *args))["rows"]
    return {row["symbol"]: row["period"] for row in rows}


@pytest.mark.parametrize("output", ["out.pb.gz", "out.folded"])
def test_a_profile_past_the_bound_has_exact_self_and_tells_what_was_shortened(ktop, output):
    leaves = write_stacks(ktop.home / "in.folded", 32000)
    run = ktop.run("--input", "in.folded", "-o", output, "--history=8M")  # a million nodes
    told, = re.findall(SHORTENED, run.stderr)
    assert self_samples(ktop, "--input", output) == leaves

    lines = ktop.run("--input", output, "--format=folded").stdout.splitlines()
    shortened = sum(int(line.split()[-1]) for line in lines if ";[rare];" in line)
    assert float(told) == pytest.approx(100 * shortened / 32000, abs=0.051)
    assert 20 < float(told) < 50  # about 23% of the frames are over the bound


def test_pprof_shows_the_shortened_share(ktop):
    (ktop.home / "in.folded").write_text("app;main;[rare];work 25\napp;main;work 75\n")
    ktop.run("--input", "in.folded", "-o", "out.pb.gz")
    assert "25% of the stacks have [rare]" in go_pprof(ktop, "-top", "out.pb.gz")


def test_a_profile_within_the_bound_is_whole(ktop):
    write_stacks(ktop.home / "in.folded", 10000)
    assert "shortened" not in ktop.run("--input", "in.folded", "-o", "out.pb.gz").stderr
    assert sorted(ktop.run("--input", "out.pb.gz", "--format=folded").stdout.splitlines()) == \
        sorted((ktop.home / "in.folded").read_text().splitlines())


@not_under("TSan", because="a gigabyte takes minutes")
def test_a_profile_of_many_events_stays_small_enough_to_read_back(ktop):
    """Each sample that ktop writes has values for all events: here over 1 GB, unpacked."""
    events, stacks = 250, 1200
    write_pprof(ktop.home / "in.pb",
                [(["work", f"caller{number}"], [1] * events, {}) for number in range(stacks)],
                [(f"event{number}", "count") for number in range(events)])
    assert re.search(SHORTENED, ktop.run("--input", "in.pb", "-o", "out.pb.gz").stderr)
    assert self_samples(ktop, "--input", "out.pb.gz", "-e", "event7") == {"work": stacks}
