"""Made-up inputs for the fuzz targets to start from. Each maker gets a folder to work in."""

import gzip
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tests/e2e"))

import recordings  # noqa: E402
from harness.pprof import write_pprof  # noqa: E402
from harness.fake_recording import Code, Recorded  # noqa: E402

BASE = 0x10000


def words(patterns):
    """A dictionary: the short strings in the source of a target's parser, and their words."""
    found = {"\\x00"}
    for path in (path for pattern in patterns.split() for path in ROOT.glob(pattern)):
        source = re.sub("#include.*", "", path.read_text())
        for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source):
            if re.fullmatch(r"[^\\]{1,24}", text) and text.isascii() and text.count(" ") < 2:
                found |= {text, *re.findall(r"\w+", text)}
    return [f'"{word}"' for word in sorted(found)]


def texts(*seeds):
    return lambda _: [seed.encode() for seed in seeds]


def config(_):
    lines = re.findall(r"^[#\t ]*(\[.*\]|[\w-]+ = .*)$",
                       (ROOT / "config/dist/config.example").read_text(), re.M)
    yield "\n".join(lines).encode()
    yield b'\xef\xbb\xbf[colors]\r\n\ttop = red, default\n[a "B"] x = "1\\t" \\\n 2 ; c\n'
    yield b"[call-graph]\nrecord-mode=dwarf\ndump-size=8k\nthreshold=0.5\n[top]\nchildren=no\n"


def flags(_):
    """The manual's own commands."""
    manual = "".join(path.read_text() for path in sorted(ROOT.glob("docs/*.md")))
    for line in [*re.findall(r"\bktop (-[^`#|\n]*)", manual),
                 "--input a --since 2020-03-01T03:00:00+01:00 --until 04:10",
                 "--input a --since -2h --until now",
                 "--input a --since yesterday --until 2026-03-29T02:30",
                 "--show-config -C 0-3,8 -u root --call-graph dwarf,8192 --listen [::1]:80"]:
        yield "\n".join(word.strip("'\"") for word in line.split()).encode()


def pprof(folder):
    inlined = Code((("inner", "a.c", 3), ("outer", "b.c", 9)), "/lib/libc.so.6")
    recorded = Recorded(event="cycles", more=[("kmem:kmalloc", "bytes,site")])
    recorded.second(0, busy=10, all=40, lost=3, exits=1).sample(3, inlined, "main", cgroup="/a")
    recorded.second(1).sample(2, "f", "main", event=1, bytes="64", site="g", ticks=2)
    paths = [recorded.write(folder), Recorded().seconds(0, 3, 5, "f", "main").write(folder, 2),
             write_pprof(folder / "cpu", [(["f", "main"], [2, 200], {"pid": 7, "comm": "a"})],
                         time=10**18, duration=10**9, period=100, comments=["hello"]),
             write_pprof(folder / "heap", [(["f"], [1, 64], {"bytes": 64, "kind": "small"})],
                         types=[("alloc_objects", "count"), ("inuse_space", "bytes")]),
             *sorted(ROOT.glob("tests/fixtures/*/*.pb.gz"))]
    return [paths[0].read_bytes(), *(gzip.decompress(path.read_bytes()) for path in paths)]


def jitdump(_):
    def record(kind, time, body):
        return struct.pack("IIQ", kind, 16 + len(body), time) + body

    def load(time, start, name):
        return record(0, time, struct.pack("2I4Q", 7, 7, start, start, 48, 1) + name + bytes(49))

    cie = struct.pack("2I", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    fde = struct.pack("2IiIB", 20, 28, -80, 48, 0) + b"\x41\x0e\x10\x86\2\0\0"
    yield b"".join([struct.pack("6I2Q", 0x4a695444, 1, 40, 62, 0, 7, 0, 0),
                    record(4, 1, struct.pack("3Q", 48, 0, 0) + cie + fde), load(1, 0x1000, b"f"),
                    load(4 * 10**9, 0x1020, b"g"), record(2, 5, bytes(16)),
                    record(1, 7 * 10**9, struct.pack("2I5Q", 7, 7, 0, 0x1020, 0x1080, 48, 1)),
                    load(10**10, 0x1090, b"h"), record(3, 11, b"")])


def link(folder, source, *options):
    """A program of a kilobyte or two, whose offsets are its addresses less BASE."""
    subprocess.run(["cc", "-O2", "-nostdlib", "-static", "-o", folder / "program", HERE / source,
                    f"-Wl,-n,-Ttext={BASE + 0x200:#x},--build-id=none,--no-warn-rwx-segments",
                    *options], check=True)
    return (folder / "program").read_bytes()


def go(folder):
    return [link(folder, "seeds/go.S", "-s", f"-DMAGIC={magic}")
            for magic in (0xfffffffa, 0xfffffff0, 0xfffffff1)]


def unwind(folder):
    stack = 0x7000
    for program in [link(folder, "seeds/frames.S", "-s", "-Wl,--eh-frame-hdr"),
                    link(folder, "seeds/frames.S", "-s"),
                    link(folder, "seeds/frames.S", "-DDEBUG_FRAME"), *go(folder)]:
        entry, phoff = struct.unpack_from("2Q", program, 24)
        offset, address = struct.unpack_from("2Q", program, phoff + 8)
        code = BASE + entry - address + offset
        registers = [stack + 32] * 40
        registers[7] = registers[31] = stack
        registers[16] = registers[32] = code
        for step in 1, 9, 16:
            slots = [code + 1 + 7 * n % 150 if n % 2 else stack + 8 * n + 32 for n in range(64)]
            head = struct.pack("104QH4BH", *registers, *slots, 512, 9, 0, 1, step == 9, step)
            yield head + program


def dwarf(folder):
    program = folder / "inlined"
    for compiler, *flags in (("cc", "-gdwarf-4"), ("cc", "-gdwarf-5"), ("cc", "-g", "-gz"),
                             ("cc", "-g", "-flto"), ("clang", "-gdwarf-5"),
                             ("cc", "-g", "-xc++", "-fpermissive", "-w")):
        subprocess.run([compiler, "-O2", "-D_GNU_SOURCE", *flags, "-Wl,-z,noseparate-code", "-o",
                        program, ROOT / "tests/workloads/inlined.c"], check=True)
        yield program.read_bytes()


def lines(folder):
    program = folder / "inlined"
    for version in 2, 4, 5:
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", f"-gdwarf-{version}", "-o", program,
                        ROOT / "tests/workloads/inlined.c"], check=True)
        subprocess.run(["objcopy", f"--dump-section=.debug_line={folder}/lines", program],
                       check=True)
        yield (folder / "lines").read_bytes()


def machinery(folder):
    """With its symbols, and with only the global ones, as a distribution's has."""
    return [link(folder, "seeds/interpreter.c", *options) for options in ((), ("-Wl,-x",))]


def tracepoint(_):
    return [recordings.format_of(statement) + b"\0" + recordings.RAW
            for statement in recordings.STATEMENTS]


# Each is the flag for a script, and one that sleeps in calls of several kinds.
SCRIPTS = {
    "python3": ("-c", """import time
class Été:
    def __init__(self):
        list(map(lambda _: [print(flush=True), time.sleep(60)], "a"))
def made(): yield Été()
next(made())"""),
    "php": ("-r", """class A { static function f() { echo "\\n"; sleep(60); yield; } }
        function g() { yield from A::f(); }
        array_map(fn() => g()->current(), [1]);"""),
    "ruby": ("-e", """module A; class B; def self.f = [1].each { puts; $stdout.flush; sleep 60 }
        define_method(:g) { B.f }; end; end; A::B.new.g"""),
    "perl": ("-e", """package A; sub f { $| = 1; print "\\n"; sleep 60 }
        my $g = sub { eval "f()" }; @a = sort { $g->() } 1, 2"""),
}


def saved_memory(folder, target, runs):
    """The target itself saves what it reads of each runtime that is installed."""
    target = folder.parents[2] / "tests/fuzz" / target
    more = os.environ.get("KTOP_RUNTIMES")
    for name, arguments in runs:
        prefix = {"python3": "python", "java": "openjdk", "node": "nodejs"}.get(name, name)
        others = Path(more).glob(f"{prefix}-*/bin/{name}") if more else ()
        for program in [*Path("/usr/bin").glob(name), *sorted(others)]:
            with subprocess.Popen([program, *arguments], stdout=subprocess.PIPE) as script:
                script.stdout.readline()
                done = subprocess.run([target, __file__], capture_output=True, text=True, env={
                    **os.environ, "FUZZ_SAVE": str(script.pid), "FUZZ_FOLDER": str(folder)})
                script.kill()
            assert done.returncode == 0, f"{program}: {done.stderr}"
            yield (folder / "saved").read_bytes()


def interpreters(folder):
    return saved_memory(folder, "interpreters", SCRIPTS.items())


# Each spins a few calls deep, and prints a line once that code is hot.
JAVA = """class Spin {
    static long sum;
    static void leaf() { for (int i = 0; i < 999; i++) sum += sum * 31 + i; }
    static void deep(int n, Runnable f) { if (n > 0) deep(n - 1, f); else f.run(); }
    public static void main(String[] words) {
        for (int i = 0;; i++) { deep(3, Spin::leaf); if (i == 9999) System.out.println(); }
    }
}"""
JAVASCRIPT = """let sum = 0;
class A { static leaf() { for (let i = 0; i < 999; i++) sum = sum * 31 + i | 0; } }
function deep(n, f) { n ? deep(n - 1, f) : [1].forEach(f); }
for (let i = 0;; i++) { deep(3, () => A.leaf()); if (i == 9999) fs.writeSync(1, "\\n"); }"""


def vms(folder):
    source = folder / "Spin.java"
    source.write_text(JAVA)
    return saved_memory(folder, "vms", [
        ("java", (source,)), ("java", ("-XX:CompileCommand=quiet",
                                       "-XX:CompileCommand=exclude,Spin::*", source)),
        ("node", ("-e", JAVASCRIPT)), ("node", ("--no-opt", "-e", JAVASCRIPT))])


TARGETS = {
    "config": (config, "config/**/*.c"),
    "dwarf": (dwarf, "symbols/dwarf/*.c"),
    "events": (texts("cycles:upp,instructions:k", "{cycles,r1a8}:u", "sched:sched_*,kmem:kmalloc",
                     "big/event=0x3c,umask=1,edge,name=x,period=1000/k", "mem:0x1000/8:rw",
                     "mem-loads,big/open,umask=2/", "L1-dcache-load-misses",
                     "cpu-clock/freq=99/"),
               "mmap_ring/events/*.c tests/fuzz/events.c"),
    "flags": (flags, "config/**/*.c"),
    "folded": (texts("main;f;g 3\nmain;f 1\n", "sh;main;read_[k];f_[i];g_[j] 12\r\n\n# c\na 1.5\n",
                     "db-12/13;[truncated];libc.so.6`read+0x10 7\n"), "live/codec/folded_parse.c"),
    "go": (go, "symbols/*/go*.c"),
    "interpreters": (interpreters, ""),
    "jitdump": (jitdump, ""),
    "jitmap": (texts("1000 40 f\n0x1020 0x80 LazyCompile:*g a.js:1\r\n1040 8 h\n1000 100 i\n"), ""),
    "lines": (lines, ""),
    "machinery": (machinery, "symbols/runtime/machinery/*_machinery.c"),
    "perfdata": (recordings.files, "mmap_ring/file/*.c mmap_ring/perf_data/perf_data.c"),
    "pprof": (pprof, "live/codec/*pprof*.c live/codec/*.c"),
    "probe": (texts("vfs_read count file->f_pos:x64 n=buf[3].a", "up=f%return $retval:s32",
                    "f@a.c:12", "a.c;x = *", "ext4:f+0x10 %di +8(%si):string", "ns::f(int):3 $var"),
              "symbols/probe/probe_spec.c"),
    "records": (recordings.rings, ""),
    "replay": (recordings.files,
               "live/track/*.c symbols/core/module_set.c symbols/core/data_regions.c"),
    "tracepoint": (tracepoint, "live/events/tracepoint/*.c"),
    "unwind": (unwind, "symbols/unwind/cfi*.c symbols/elf/plt.c"),
    "vms": (vms, ""),
}
