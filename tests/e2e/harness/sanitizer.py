"""Tells whether the binary has a sanitizer, and gathers its reports in a folder."""

import os
from pathlib import Path

import pytest

from .workloads import ROOT

BUILT = Path(os.environ.get("KTOP", ROOT / "build/test/ktop"))

_bytes = BUILT.read_bytes() if BUILT.exists() else b""
SANITIZER = "ASan" if b"__asan_init" in _bytes else "TSan" if b"__tsan_init" in _bytes else None

# A test that races ktop gives it so many times the room or the time.
SLOWDOWN = 8 if SANITIZER == "TSan" else 1


def not_under(*sanitizers, because):
    return pytest.mark.skipif(SANITIZER in sanitizers, reason=f"under {SANITIZER}, {because}")


def sanitizer_env(folder):
    if not SANITIZER:
        return {}
    log = f"log_path={folder}/report"
    # GLib's slice allocator would hide leaks, and its locks cannot be seen.
    return {"G_SLICE": "always-malloc", "TSAN_OPTIONS": log,
            "ASAN_OPTIONS": f"{log}:verify_asan_link_order=0",
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1"}


def fail_on_reports(folder):
    paths = list(folder.iterdir())
    text = "".join(path.read_text(errors="replace") for path in paths)
    for path in paths:
        path.unlink()
    if text:
        pytest.fail(text, pytrace=False)
