"""clang-tidy, with the CPU time that the tests beside it leave."""

import os
import subprocess
from pathlib import Path


def test_clang_tidy():
    make = subprocess.run(
        ["nice", "-n", "19", "make", "-sk", f"-j{len(os.sched_getaffinity(0))}", "tidy"],
        cwd=Path(__file__).resolve().parents[1], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, text=True, errors="replace")
    assert make.returncode == 0, "\n".join(line for line in make.stdout.splitlines()
                                           if not line.startswith("clang-tidy "))
