"""Reports on more distinct stacks than a call tree holds. The inputs are folded files."""

import json
import random
import re
from collections import Counter

import pytest
from pytest import approx

from harness.reports import Stacks

DEPTH = 100
HOT = ("main", "serve", "lookup", "hot")
MILLION_NODES = "--history=8M"
SHORTENED = r"([\d.]+)% of the stacks were shortened"


def write_stacks(path, count):
    """Stacks of one sample, which part after `main`, and one that has a fifth of the weight."""
    chance = random.Random(1)
    names = [f"f{number}" for number in range(50)]
    stacks = [("main", *chance.choices(names, k=DEPTH)) for _ in range(count)]
    path.write_text("".join(f"app;{';'.join(stack)} 1\n" for stack in stacks)
                    + f"app;{';'.join(HOT)} {count // 4}\n")
    return path, Counter(stack[-1] for stack in stacks) + Counter(hot=count // 4)


@pytest.fixture(scope="module")
def too_many(public_folder):
    """1.3 million nodes."""
    return write_stacks(public_folder / "too-many.folded", 13_000)


def told_share(text):
    share, = re.findall(SHORTENED, text)
    return float(share)


def self_of(stacks):
    self = Counter()
    for stack in stacks:
        self[stack.frames[-1]] += stack.count
    return self


def expect_shortened(stacks, truth, stderr):
    shortened = stacks.through("[rare]")
    assert self_of(stacks) == truth
    assert stacks.ending_in(*HOT).total == truth["hot"]
    assert {stack.frames[0] for stack in stacks} == {"main"}
    assert told_share(stderr) == approx(100 * shortened.total / stacks.total, abs=0.06)
    assert 18 < told_share(stderr) < 45, "a quarter of the light stacks did not fit"


def test_folded_keeps_self(ktop, too_many):
    path, truth = too_many
    run = ktop.run("--input", path, "--format=folded", MILLION_NODES)
    expect_shortened(Stacks.parse(run.stdout), truth, run.stderr)


def test_pprof_keeps_self(ktop, home, too_many):
    path, truth = too_many
    run = ktop.run("--input", path, "--format=pprof", "-o", "out.pb.gz", MILLION_NODES)
    again = ktop.run("--input", home / "out.pb.gz", "--format=folded")
    expect_shortened(Stacks.parse(again.stdout), truth, run.stderr)
    assert told_share(again.stderr) == told_share(run.stderr)


def test_the_page_keeps_self_and_tells_what_it_lost(ktop, too_many):
    path, truth = too_many
    run = ktop.run("--input", path, "--format=html")
    page = json.loads(re.search(r'application/json">(.*?)</script>', run.stdout, re.DOTALL)[1])
    self = Counter()
    for frame, weight in zip(page["nodes"][1::3], page["nodes"][2::3]):
        self[page["frames"][frame][0]] += weight
    assert +self == truth
    assert told_share(page["shortened"]) == told_share(run.stderr)


def test_what_fits_stays_whole_and_in_silence(ktop, home):
    path, truth = write_stacks(home / "many.folded", 9_500)
    run = ktop.run("--input", path, "--format=folded", MILLION_NODES)
    assert sorted(run.stdout.splitlines()) == sorted(path.read_text().splitlines())
    assert "shortened" not in run.stderr


def test_a_file_is_converted_whole_by_default(ktop, too_many):
    path, _ = too_many
    there = ktop.run("--input", path, "-o", "out.pb.gz")
    back = ktop.run("--input", "out.pb.gz", "--format=folded")
    assert back.stdout.splitlines() == sorted(path.read_text().splitlines())
    assert "shortened" not in there.stderr + back.stderr
