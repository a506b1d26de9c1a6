"""Work that never ends, so that only leaving it can end a test."""

import pytest

from harness.binaries import spinner, split
from harness.fake_perf_data import Synthetic


@pytest.fixture
def stripped(workloads, home):
    """A program whose names only a debuginfod server could have, and samples of it."""
    whole = spinner(workloads, "alpha", "-fno-pie", "-no-pie")
    program = split(whole, home / "spinner", home / "unused")
    data = Synthetic(program, 0)
    for _ in range(3):
        data.sample(Synthetic(whole, 0).at["alpha"])
    return program, data


@pytest.fixture
def stuck_input(stripped, home):
    """Given the flag of a stalled server, this perf.data is never read to its end."""
    return stripped[1].write(home / "perf.data")
