"""Runs most tests side by side, and then those that need the machine to themselves.

The arguments go to pytest. The last line counts both runs.
"""

import re
import subprocess
import sys

import pytest

RUNS = (["-m", "not alone", "--numprocesses=3", "--dist=loadfile"], ["-m", "alone"])
COUNTS = re.compile(rb"(\d+) passed, (\d+) failed\n")


def main():
    passed = failed = 0
    statuses = set()
    for flags in RUNS:
        with subprocess.Popen([sys.executable, "-m", "pytest", *flags, *sys.argv[1:]],
                              stdout=subprocess.PIPE) as run:
            for line in run.stdout:
                if counts := COUNTS.fullmatch(line):
                    passed += int(counts[1])
                    failed += int(counts[2])
                else:
                    sys.stdout.buffer.write(line)
                    sys.stdout.buffer.flush()
        statuses.add(run.returncode)
    print(f"{passed} passed, {failed} failed")
    return statuses - {pytest.ExitCode.NO_TESTS_COLLECTED} != {pytest.ExitCode.OK}


if __name__ == "__main__":
    sys.exit(main())
