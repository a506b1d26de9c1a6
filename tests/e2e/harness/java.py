"""Builds the programs in tests/workloads/java."""

import subprocess
from pathlib import Path

from .interpreters import DEBIAN
from .processes import needs_program
from .workloads import SOURCES

JDK = Path(DEBIAN["java"]).parents[1]
JNI_FLAGS = "-shared", "-fPIC", f"-I{JDK}/include", f"-I{JDK}/include/linux"

# With these a JVM leaves no file and prints nothing of its own.
QUIET = "-XX:+PerfDisableSharedMem", "-XX:CompileCommand=quiet", "-Xmx64m"


def compile_java(folder, *names):
    """Every JDK from 11 on runs the classes."""
    needs_program(JDK / "bin/javac")
    subprocess.run([JDK / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:-UsePerfData",
                    "--release", "11", "-d", folder,
                    *(SOURCES / f"java/{name}.java" for name in names)], check=True)
    return folder
