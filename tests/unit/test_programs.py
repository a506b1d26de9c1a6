"""Runs each cmocka program, as built plainly and under ASan and UBSan."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
PROGRAMS = sorted(str(path.relative_to(HERE).with_suffix("")) for path in HERE.rglob("test_*.c"))
SAMPLING = ("mmap_ring/test_sampler", "live/test_session")  # on the real kernel


@pytest.mark.parametrize("build", ["test", "sanitize"])
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.alone] if name in SAMPLING else [])
    for name in PROGRAMS])
def test_program(name, build):
    result = subprocess.run([BUILD / build / "tests/unit" / name], capture_output=True,
                            text=True, errors="replace", timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    if "SKIPPED" in result.stdout + result.stderr:
        pytest.skip(result.stdout + result.stderr)
