"""Builds and starts the programs in tests/workloads."""

import hashlib
import os
import select
import subprocess
from pathlib import Path

from .processes import PATIENCE, needs_program

ROOT = Path(__file__).resolve().parents[3]
SOURCES = ROOT / "tests/workloads"

# A tail call would take its caller off the stack.
COMMON_FLAGS = ("-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread",
                "-fno-optimize-sibling-calls")
FRAME_POINTERS = ("-fno-omit-frame-pointer",)
NO_FRAME_POINTERS = ("-fomit-frame-pointer",)


class Workload:
    """A running workload that has said "ready"."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.expect("ready")

    def read_line(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the workload is silent"
        return self.process.stdout.readline().decode().rstrip("\n")

    def expect(self, line):
        said = self.read_line()
        assert said == line, f"the workload said {said!r}, not {line!r}"

    def go(self):
        """Releases one await_go()."""
        self.process.stdin.write(b"\n")


class Workloads:
    def __init__(self, cache, children):
        self._cache = cache
        self._children = children

    def build(self, name, flags=FRAME_POINTERS, compiler=None):
        """The path of NAME.c or NAME.cc, built once a run. Its base name is NAME."""
        source, = SOURCES.glob(f"{name}.c*")
        compiler = compiler or {".c": "gcc", ".cc": "g++"}[source.suffix]
        command = [compiler, *COMMON_FLAGS, source, *flags]
        program = self._cache / hashlib.sha256(repr(command).encode()).hexdigest()[:12] / name
        if not program.exists():
            needs_program(compiler)
            program.parent.mkdir(exist_ok=True)
            subprocess.run([*command, "-o", program], check=True)
            for path in program, program.parent:
                path.chmod(0o755)
        return program

    def build_go(self, name, flags=(), env=None):
        return self._build_by(name, ["go", "build", *flags], ".go",
                              {"GOCACHE": str(self._cache / "go"), "GOPROXY": "off",
                               "GOTOOLCHAIN": "local", **(env or {})})

    def build_rust(self, name, flags=()):
        return self._build_by(name, ["rustc", "-O", *flags], ".rs", {})

    def _build_by(self, name, command, suffix, env):
        needs_program(command[0])
        digest = hashlib.sha256(repr((command, env)).encode()).hexdigest()[:12]
        program = self._cache / digest / name
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            subprocess.run([*command, "-o", program, SOURCES / (name + suffix)], check=True,
                           env={**os.environ, **env}, cwd=program.parent)
        return program

    def start(self, program, *args, under=(), user=None):
        """`program` is a name or a built path; `under` is a prefix such as taskset or unshare."""
        if isinstance(program, str):
            program = self.build(program)
        return Workload(self._children.start([*under, program, *args], user=user, bufsize=0,
                                             stdin=subprocess.PIPE, stdout=subprocess.PIPE))
