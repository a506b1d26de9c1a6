"""The programs that the benchmark profiles. Each is a context that runs one until it is left."""

import contextlib
import random
import socket
import struct
import subprocess
import time
from pathlib import Path

from cgroups import cgroup
from harness.processes import mover
from measure import cpu_seconds, running

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build/bench"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Load:
    """`target` is the flags that aim a profiler at it, and work() counts what it has done."""

    def __init__(self, work, pid):
        self.work = work
        self.pid = pid
        self.target = ["-p", str(pid)]

    def cpu(self):
        """The CPU time that a profiler with those flags has to account for."""
        return cpu_seconds(self.pid)


def built(name, make_source, *flags):
    program = BUILD / name
    if not program.exists():
        source = make_source()
        subprocess.run(["gcc", "-D_GNU_SOURCE", f"-I{HERE}", *flags, source, "-o", program],
                       check=True)
    return program


def counter_of(path):
    """A word that a program counts up in a shared file."""
    path.write_bytes(bytes(8))
    return lambda: struct.unpack("Q", path.read_bytes())[0]


@contextlib.contextmanager
def redis():
    path = BUILD / "redis.sock"
    path.unlink(missing_ok=True)

    def commands():
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(path))
            client.sendall(b"INFO stats\r\n")
            return int(client.recv(8192).split(b"total_commands_processed:")[1].split()[0])

    with running(["redis-server", "--port", 0, "--unixsocket", path, "--save", ""],
                 **QUIET) as server:
        while not path.exists():
            time.sleep(0.05)
        with running(["redis-benchmark", "-s", path, "-l", "-q", "-P", 16, "-r", 10000, "-n",
                      20000, "-t", "set,get,incr,sadd,hset"], **QUIET):
            time.sleep(1)
            yield Load(commands, server.pid)


def write_maze(functions=4000):
    choose = random.Random(1)
    lines = ['#include "maze.h"']
    lines += [f"room room_{i};" for i in range(functions)]
    for i in range(functions):
        exits = ", ".join(f"room_{choose.randrange(functions)}" for _ in range(4))
        lines.append(f"ROOM(room_{i}, {exits})")
    source = BUILD / "maze.c"
    source.write_text("\n".join(lines) + "\nENTRANCE(room_0)\n")
    return source


@contextlib.contextmanager
def maze():
    """4,000 functions that call each other at random, up to 40 deep: hardly a stack repeats."""
    program = built("maze", write_maze, "-O1", "-fno-omit-frame-pointer")
    walks = counter_of(BUILD / "maze.count")
    with running([program, BUILD / "maze.count"]) as process:
        yield Load(walks, process.pid)


class CgroupLoad(Load):
    """With -a, ktop would also sample the benchmark, and load its Python walker while measured."""

    def __init__(self, work, pid, folder):
        super().__init__(work, pid)
        self.folder = folder
        self.target = ["-e", "cpu-clock", "-G", folder.name]

    def cpu(self):
        return int((self.folder / "cpu.stat").read_text().split()[1]) / 1e6


@contextlib.contextmanager
def repeated(*argv):
    program = built("storm", lambda: HERE / "storm.c", "-O2")
    runs = counter_of(BUILD / "storm.count")
    with cgroup() as folder, \
            running([*mover(folder), program, BUILD / "storm.count", *argv]) as process:
        yield CgroupLoad(runs, process.pid, folder)


def storm():
    return repeated("/bin/true")


COMPILE = ["g++", "-O2", "-c", str(HERE / "templates.cc"), "-o", "/dev/null"]


def compiling():
    return repeated(*COMPILE)


def write_giant(functions=500_000):
    source = BUILD / "giant.s"
    with open(source, "w") as out:
        out.write('.section .note.GNU-stack,"",@progbits\n.text\n')
        for i in range(functions):
            part = f"component{i * 7919 % functions:07}"
            name = f"_ZN7product9subsystem{len(part)}{part}14handle_requestERKNS_7RequestEi"
            out.write(f".type {name},@function\n{name}: .fill 300,1,0x90\n.size {name},300\n")
        out.write(".globl main\n.type main,@function\nmain: jmp giant_loop\n.size main,.-main\n"
                  ".type giant_loop,@function\ngiant_loop: jmp giant_loop\n.size giant_loop,2\n")
    return source


@contextlib.contextmanager
def giant():
    """A 200 MB binary with half a million C++ functions, which spins in giant_loop."""
    with running([built("giant", write_giant)]) as process:
        yield Load(None, process.pid)


@contextlib.contextmanager
def sleepers(count):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(running(["sleep", "600"]))
        yield


@contextlib.contextmanager
def switcher(rate):
    """Two threads on one CPU that switch so many times a second, or with 0 as often as they can."""
    program = built("switcher", lambda: HERE / "switcher.c", "-O2", "-pthread")
    switches = counter_of(BUILD / "switcher.count")
    with running([program, BUILD / "switcher.count", rate]) as process:
        yield Load(switches, process.pid)


INTERPRETERS = {"python": ("/usr/bin/python3", "py"), "ruby": ("/usr/bin/ruby", "rb"),
                "php": ("/usr/bin/php", "php"), "perl": ("/usr/bin/perl", "pl")}


@contextlib.contextmanager
def paths(language):
    """A script that takes another of eight paths every 10 µs, 30 frames deep. It counts nothing."""
    interpreter, ending = INTERPRETERS[language]
    script = HERE.parent / f"workloads/{language}/paths.{ending}"
    with running([interpreter, script, 28], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield Load(None, process.pid)


@contextlib.contextmanager
def deep(language):
    """Yields a script that is 30 frames deep, and a function for its next second's pauses."""
    interpreter, ending = INTERPRETERS[language]
    with running([interpreter, HERE / f"deep.{ending}"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield Load(None, process.pid), lambda: list(map(int, process.stdout.readline().split()))


@contextlib.contextmanager
def vm_paths(language, churn):
    """Java or node on one of eight paths. With `churn`, its code is replaced all the time."""
    workloads = HERE.parent / "workloads"
    if language == "java":
        subprocess.run(["javac", "-d", BUILD, workloads / "java/Paths.java"], check=True)
        argv = ["java", "-XX:+PerfDisableSharedMem", "-XX:ReservedCodeCacheSize=5m",
                "-cp", BUILD, "Paths"]
    else:
        argv = ["node", "--expose-gc", workloads / "node/paths.js"]
    with running([*argv, *["churn"] * churn], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield Load(None, process.pid)


@contextlib.contextmanager
def seeker():
    """Yields the load, and the functions that make it begin and end."""
    program = built("seeker", lambda: HERE / "seeker.c", "-O2")
    work = counter_of(BUILD / "seeker.count")
    with running([program, BUILD / "seeker.count"], stdin=subprocess.PIPE, bufsize=0) as process:
        yield Load(work, process.pid), lambda: process.stdin.write(b"\n"), process.stdin.close
