"""The interpreters under test, and the judge of stacks that are known by construction.

`make test` has Debian's builds. With $KTOP_RUNTIMES, as `make test-runtimes` sets it, tests also
run on conda-forge's, which are installed into that folder on first use.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections import namedtuple
from datetime import datetime
from pathlib import Path

import pytest

from .pprof import Pprof
from .processes import needs_program
from .reports import Stack, Stacks

DEBIAN = {"python": "/usr/bin/python3", "php": "/usr/bin/php", "ruby": "/usr/bin/ruby",
          "perl": "/usr/bin/perl", "java": "/usr/lib/jvm/default-java/bin/java",
          "node": "/usr/bin/node"}

# A "t" marks a free-threaded build.
CONDA_FORGE = {
    "python": "3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15",
    "php": "7.4 8.0 8.1 8.5",
    "ruby": "3.1 3.2 3.3 3.4 4.0",
    "perl": "5.32 5.44",
    "java": "11 17 20 21 22 23 24 25",
    "node": "18 20 22 24 25 26",
}
PACKAGES = {"java": "openjdk", "node": "nodejs"}

thorough = pytest.mark.skipif(not os.environ.get("KTOP_RUNTIMES"),
                              reason="slow: run `make test-runtimes`")


class Interpreter(namedtuple("Interpreter", "language build")):
    """`build` is "debian", or a version of conda-forge's."""

    @property
    def package(self):
        return PACKAGES.get(self.language, self.language)

    @property
    def path(self):
        """Skips the running test if it cannot be had."""
        if self.build == "debian":
            needs_program(DEBIAN[self.language])
            return Path(DEBIAN[self.language])
        prefix = Path(os.environ["KTOP_RUNTIMES"]).resolve() / f"{self.package}-{self.build}"
        if not prefix.exists():
            self._install(prefix)
        return prefix / "bin" / self.language

    def _install(self, prefix):
        needs_program("micromamba")
        package = self.package + ("-freethreading" if self.build.endswith("t") else "")
        spec = f"{package}={self.build.rstrip('t')}"
        done = subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge",
                               spec], capture_output=True, text=True)
        if done.returncode:
            shutil.rmtree(prefix, ignore_errors=True)
            pytest.skip(f"cannot install {spec}: {done.stderr}")


def interpreters(language):
    """Parameters for a test or a fixture: `@pytest.fixture(params=interpreters("perl"))`."""
    builds = CONDA_FORGE[language].split() if os.environ.get("KTOP_RUNTIMES") else []
    return [pytest.param(Interpreter(language, build), id=f"{language}-{build}")
            for build in ["debian", *builds]]


def record_script(ktop, language, *args, count=2000):
    """At least `count` samples, as pprof's, from after the moment when the walker began to run."""
    folder = Path(tempfile.mkdtemp(dir=ktop.home))
    run = ktop.watch("-e", "cpu-clock", "-F", 4999, "--record", folder, "--no-children",
                     "--sort", "pid,dso", *args).until_samples(1, dso=f"[{language}]")
    # By the reports' clock, as a slow ktop lags behind the wall's.
    seen = run.profile.reports
    start, skipped = datetime.fromisoformat(seen[-1]["time"]).timestamp() * 1000, len(seen) + 1
    run.until(lambda: sum(report["samples"] for report in run.profile.reports[skipped:]) >= count,
              f"{count} samples").stop()
    return [sample for path in folder.glob("*.pb.gz") for sample in Pprof.read(path).samples
            if sample.labels["time"] >= start]


def as_stacks(samples):
    """Of record_script()."""
    return Stacks(Stack(sample.labels["comm"], sample.labels.get("stack"),
                        tuple(reversed(sample.names)), sample.values["samples"])
                  for sample in samples)


Verdict = namedtuple("Verdict", "right marked wrong")


def judge_paths(stacks, root):
    """Sorts the stacks of a workload whose function `root` calls one of several paths at a time.

    A path P is the calls pP_0, pP_1 and so on; a name may have a prefix such as `main::`. A stack
    is right if it has `root` and then the start of one path, with no gap. It is marked if it says
    that it lacks something and has no frame out of place. All others are wrong.
    """
    verdict = Verdict(Stacks(), Stacks(), Stacks())
    for stack in stacks:
        steps = [(int(match[1]), int(match[2]), at) for at, frame in enumerate(stack.frames)
                 if (match := re.search(r"\bp(\d+)_(\d+)$", frame))]
        paths, depths, places = zip(*steps) if steps else ((), (), ())
        in_order = len(set(paths)) <= 1 and list(depths) == sorted(set(depths))
        rooted = root in stack.frames[:places[0] if places else None]
        if in_order and rooted and depths == tuple(range(len(depths))):
            verdict.right.append(stack)
        elif in_order and (stack.mark or "[unknown]" in stack.frames):
            verdict.marked.append(stack)
        else:
            verdict.wrong.append(stack)
    return verdict


def assert_paths(stacks, root, share):
    """No stack is wrong, at least `share` of them are right, and most of those are on a path."""
    right, marked, wrong = judge_paths(stacks, root)
    assert not wrong, wrong
    assert right.total >= share * stacks.total > 0, marked
    on_a_path = right.where(lambda stack: any(re.search(r"\bp\d+_0$", f) for f in stack.frames))
    assert on_a_path.total > 0.5 * right.total, right
