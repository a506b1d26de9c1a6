"""A time namespace shifts ktop's clocks, and not the times in the kernel's records."""

import subprocess

import pytest
from pytest import approx

from harness import needs_sampling

pytestmark = needs_sampling


@pytest.mark.parametrize("seconds", [3600, -5])
def test_a_shifted_clock_changes_nothing(ktop, workloads, seconds):
    under = ["unshare", "--time", f"--monotonic={seconds}", "--boottime=86400", "--fork"]
    if subprocess.run([*under, "true"]).returncode:
        pytest.skip("no time namespace can be made")
    spinner = workloads.build("spinner", ("-DWORK=shifted",))
    profile = ktop.profile("-e", "cpu-clock", "-d", 0.25, "--", spinner, 600, under=under)
    assert profile.period(symbol="shifted") == approx(600e6, rel=0.3)
    for report in profile.reports:
        assert sum(row["period"] for row in report["rows"]) / 1e9 < report["seconds"] + 0.1
