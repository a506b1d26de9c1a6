"""Advice names what the user can act on: the package, and the flags of the program's language."""

import subprocess
from pathlib import Path

import pytest

from harness import needs_program, needs_sampling


@needs_sampling
def test_i_names_the_package_of_a_stripped_program(terminal):
    needs_program("dpkg-query")
    if Path("/usr/share/doc/coreutils-dbgsym").exists():
        pytest.skip("coreutils has its debug symbols here")
    with subprocess.Popen(["/usr/bin/md5sum", "/dev/zero"]) as hasher:
        try:
            terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", hasher.pid)
            terminal.until(r"md5sum is stripped\. Press i\.$")
            terminal.press("i")
            terminal.until(r"package coreutils \(usually\s+coreutils-dbgsym\)")
        finally:
            hasher.kill()
