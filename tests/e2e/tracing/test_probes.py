"""Uprobes on workloads whose calls and values are known by construction."""

import json
import os
import re
import signal
import subprocess
from collections import Counter

import pytest

from harness import ROOT, needs_program, needs_whole_system, wait_until
from harness.binaries import LIBRARY, address_of, install, split, tool
from harness.elf_patching import Elf
from harness.processes import thread_files

CALLS = 60
SOURCE = (ROOT / "tests/workloads/probed.c").read_text().splitlines()
BUILDS = [("gcc", "-O0", "-gdwarf-4"), ("gcc", "-O2", "-gdwarf-5"),
          ("clang", "-O0", "-gdwarf-4"),
          ("clang", "-O2", "-gdwarf-5", "-fno-pie", "-no-pie", "-fcf-protection")]


def in_tracefs(script):
    """Runs it in a mount namespace of its own."""
    return subprocess.run(
        ["unshare", "-m", "sh", "-ec",
         f"mount -t tracefs tracefs /mnt; cd /mnt; {script}"], capture_output=True, text=True)


def defined():
    return in_tracefs("cat uprobe_events").stdout


needs_uprobes = pytest.mark.skipif(os.geteuid() != 0 or in_tracefs("cat uprobe_events").returncode,
                                   reason="needs root and a kernel with uprobe_events")


def line_of(text):
    return next(number for number, line in enumerate(SOURCE, 1) if text in line)


def flags_for(specs):
    return [word for spec in specs for word in ("--probe", spec)]


def observe(ktop, program, specs, binary=None):
    """For each probe, how often its values were seen together."""
    run = ktop.run("-x", binary or program, *flags_for(specs), "--format=json", "-E", 0,
                   "--sort", "trace", "--", program)
    assert f"ktop_{run.pid}_" not in defined()
    seen = {spec: Counter() for spec in specs}
    events = list(dict.fromkeys(report["event"] for report in run.profile.reports))
    for report in run.profile.reports:
        for row in report["rows"]:
            values = " ".join(re.findall(r"\w+=\S+", row["trace"])).replace('"', "")
            seen[specs[events.index(report["event"])]][values] += row["samples"]
    return seen


def check(ktop, program, expected, **options):
    expected = {spec: {values: CALLS} if isinstance(values, str) else values
                for spec, values in expected.items()}
    assert observe(ktop, program, list(expected), **options) == expected


def dry_run(ktop, program, spec, *args, **options):
    return ktop.run("-x", program, "--probe", spec, "--dry-run", *args, **options)


@pytest.fixture
def probed(workloads):
    return workloads.build("probed", BUILDS[1][1:], "gcc")


@needs_uprobes
@needs_whole_system
@pytest.mark.parametrize("build", BUILDS, ids=" ".join)
def test_counts_and_values_are_exact(ktop, workloads, build):
    check(ktop, workloads.build("probed", build[1:], build[0]), {
        "handle name:string delta flag req->small req->wide req->colour req->tag:string "
        "req->next->inner.cells[1][2] req->next[0].inner.low level motto:string zeroed[2]": {
            f"name={name} delta=-3 flag=1 small=5 wide=1234 colour=-1 tag=tag cells_1_2=-12 "
            "low=255 level=-5 motto=onward zeroed_2=42": CALLS / 2 for name in ("odd", "even")},
        "handle%return $retval level": {f"retval={-n} level=-5": CALLS / 3 for n in range(3)},
        f"probed.c:{line_of('line: stored')} doubled":
            {f"doubled={2 * n}": CALLS / 3 for n in range(3)},
        "many a b f g h raw=%si:u8": "a=1 b=2 f=6 g=7 h=-8 raw=2",
        "split pair.first pair.second": "first=10 second=20",
        "count_down rounds": "rounds=4",
        "escape taken": "taken=77",
        "probed.c;*line: forgotten* kept": "kept=2",
        "note mark": {"mark=8": CALLS, "mark=-9": CALLS},
    })


@needs_uprobes
@needs_whole_system
@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("clang++", "-O0")])
def test_cxx_names_references_and_members(ktop, workloads, compiler, level):
    check(ktop, workloads.build("probed_classes", [level], compiler), {
        "shop::Cart::add(int const&) count stock this->serial": "count=4 stock=6 serial=31",
        "shop::Cart::add(long, char) count unit": "count=5 unit=107",
        "shop::Cart::add stock": {"stock=6": 2 * CALLS},
    })


@needs_uprobes
@needs_whole_system
def test_a_librarys_variable_is_read_where_the_program_has_moved_it(ktop, workloads, home):
    library = install(workloads.build("probed", LIBRARY), home / "libprobed.so")
    (home / "user.c").write_text("extern int level; void right(void);"
                                 "int main(void) { level = 11; right(); }")
    tool("gcc", home / "user.c", library, "-o", home / "user")
    ktop.env["LD_LIBRARY_PATH"] = home
    check(ktop, home / "user", {"right level": {"level=11": 1}}, binary="libprobed")


@needs_uprobes
@needs_whole_system
def test_a_field_sorts_and_filters(ktop, probed):
    profile = ktop.profile("-x", probed, "--probe", "handle kind=req->kind name:string",
                           "--filter", "kind != 1", "--sort", "kind,symbol", "--", probed)
    assert {report["event"] for report in profile.reports} == {"probe:handle"}
    assert {str(kind) for kind in profile.values("kind")} == {"0", "2"}
    assert profile.samples(symbol="handle") == 2 * CALLS / 3


def test_an_offset_is_added_once_and_never_splits_an_instruction(ktop, probed, stranger):
    start = address_of(probed, "handle")
    listing = tool("objdump", "--no-show-raw-insn", "--disassemble=handle", probed)
    steps = [int(address, 16) - start for address in re.findall(r"^ +(\w+):\t", listing, re.M)]
    assert dry_run(ktop, probed, f"handle+{steps[2]}", user=stranger).stdout == \
        f"p:ktop/handle_{steps[2]} {probed}:{start + steps[2]:#x}\n"
    inside = min(set(range(steps[-1])) - set(steps))
    assert "middle of an instruction" in dry_run(ktop, probed, f"handle+{inside}", status=2).stderr


def test_a_dry_run_tells_of_a_failed_write(ktop, probed):
    with open("/dev/full", "w") as full:
        run = dry_run(ktop, probed, "handle", stdout=full, status=1)
    assert "No space left on device" in run.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_lines_count_from_the_function(ktop, home, compiler):
    probed = home / "probed"
    tool(compiler, "-g", "probed.c", "-o", probed, cwd=ROOT / "tests/workloads")
    line = line_of("line: stored")
    by_file, by_function = (dry_run(ktop, probed, f"at={place} doubled").stdout for place in
                            (f"probed.c:{line}", f"handle:{line - line_of('int handle(')}"))
    assert by_file == by_function != ""


def test_a_first_string_that_starts_with_zlib_is_only_a_string(ktop, probed, home):
    elf = Elf(probed)
    elf.replace(".debug_str", b"ZLIB" + elf.read(".debug_str")[4:])
    assert dry_run(ktop, elf.write(home / "probed"), f"probed.c:{line_of('line: stored')}").stdout


INLINED_TWICE = {
    "copies.cc": ("g++", "_ZNK3KeyltERKS_", """
        volatile int v;
        struct Key { bool operator<(const Key &) const { return v++; } };
        union Any {
            int get() { return [] [[gnu::noinline]] () { return Key() < Key(); }(); }
        };
        int main() { return (Key() < Key()) + Any().get(); }
        """),
    "copies.f90": ("gfortran", "step", """
        module m
          integer, volatile :: v
          private :: step
        contains
          subroutine step()
            v = v + 1
          end
          subroutine work()
            call step()
            call step()
          end
        end
        end
        """),
}


@pytest.mark.parametrize("source", INLINED_TWICE)
def test_inlined_copies_are_found_in_any_scope_and_by_a_raw_name(ktop, home, source):
    compiler, name, text = INLINED_TWICE[source]
    needs_program(compiler)
    (home / source).write_text(text)
    tool(compiler, "-g", "-O2", source, "-o", "copies", cwd=home)
    assert len(dry_run(ktop, home / "copies", name).stdout.splitlines()) == 2


def test_a_pattern_is_held_against_source_in_any_encoding(ktop, home):
    (home / "old.c").write_bytes(b"int main(void) {\nint a = 1; // caf\xe9\nreturn a - 1;\n}\n")
    tool("gcc", "-g", "old.c", "-o", "old", cwd=home)
    by_text, by_number = (dry_run(ktop, home / "old", f"at=old.c{place}").stdout
                          for place in (";*return*1;", ":3"))
    assert by_text == by_number != ""


def test_a_pattern_sees_no_source_that_the_binarys_owner_may_not_read(ktop, home, stranger):
    (home / "secret.c").write_text("int main(void) {\nreturn 0;\n}\n")
    tool("gcc", "-g", "secret.c", "-o", "theirs", cwd=home)
    os.chown(home / "theirs", stranger.pw_uid, stranger.pw_gid)
    assert dry_run(ktop, home / "theirs", "main;*return*").stdout
    (home / "secret.c").chmod(0o600)
    assert "cannot read the source" in dry_run(ktop, home / "theirs", "main;*return*",
                                               status=2).stderr


def test_a_debug_file_is_found_and_a_symbol_needs_none(ktop, probed, home):
    binary = split(probed, home / "bin/probed", home / "bin/probed.debug", link=True)
    ktop.env["PATH"] += f":{binary.parent}"
    found = dry_run(ktop, "probed", "handle req->kind").stdout
    assert found.endswith(" kind=+0(%di):s32\n")
    tool("objcopy", "--strip-debug", probed, binary)
    assert dry_run(ktop, binary, "handle%return $retval").stdout.endswith(" retval=$retval\n")
    refusal = dry_run(ktop, binary, "handle req", status=2).stderr
    assert "needs DWARF" in refusal and re.search("are in %(di, %si|x0 to)", refusal)


@pytest.mark.parametrize("spec, words", [
    ("handel", "did you mean handle?"),
    ("handle nothing", "unknown there; available: req, name, delta, flag"),
    (f"probed.c:{line_of('line: forgotten')} lost", "optimised out there"),
    (f"probed.c:{line_of('line: stored') + 1}",
     f"probed.c:{line_of('line: stored')} and probed.c:{line_of('line: stored') + 2}"),
    ("probed.c;*no such text*", "no line of probed.c"),
    ("other.c:3", "no code from other.c"),
    ("handle req->kin", "it has kind, small"),
    ("handle req.kind", "write ->"),
    ("handle req->negative", "without a sign"),
    ("handle req->tag[8]", "outside its array"),
    ("handle delta:u64", "smaller than"),
    ("handle own", "thread-local"),
    ("many real", "cannot print"),
    ("handle $retval", "needs FUNC%return"),
    ("handle%return delta", "gone when the function has returned"),
    ("handle+4096", "bytes long"),
    ("note%return", "inlined"),
    ("_start%return", "would break"),
    ("handle $arg2", "only in the kernel; name the parameter, or name a register"),
    ("handle a+b", "is no value"),
])
def test_errors_help(ktop, probed, spec, words):
    run = dry_run(ktop, probed, spec, status=2)
    assert words in run.stderr and not run.stdout


def test_places_are_limited(ktop, probed):
    assert "--max-probes" in dry_run(ktop, probed, "note", "--max-probes", 1, status=2).stderr


def test_an_ifunc_and_the_return_of_go_code_are_refused(ktop, workloads):
    assert "IFUNC" in dry_run(ktop, "libc", "strlen", status=2).stderr
    go_spinner = workloads.build_go("go_spinner")
    assert dry_run(ktop, go_spinner, "main.main").stdout.startswith("p:ktop/main_main ")
    assert "Go" in dry_run(ktop, go_spinner, "main.main%return", status=2).stderr


def has_probes(run):
    return f"ktop_{run.pid}_" in defined()


@needs_uprobes
@needs_whole_system
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_probes_end_with_ktop(ktop, probed, number):
    run = ktop.watch("-x", probed, "--probe", "note")
    assert has_probes(run)
    run.process.send_signal(number)
    run.wait(None)
    wait_until(lambda: not has_probes(run), "the probes to go")


@needs_uprobes
@needs_whole_system
def test_probes_end_with_an_abandoned_run(ktop, probed, hung_disk):
    run = ktop.start("-x", probed, "--probe", "note", "-o", "out.html", env=hung_disk)
    run.until(lambda: "ktop-collector\n" in thread_files(run.pid, "comm").values(), "sampling")
    assert has_probes(run)
    run.abandon()
    wait_until(lambda: not has_probes(run), "the probes to go")


@needs_uprobes
@needs_whole_system
@pytest.mark.parametrize("args, words", [(("--probe", "left %nothing"), "kernel refuses"),
                                         (("--", "/missing"), "no such command")])
def test_a_failed_start_leaves_nothing(ktop, probed, args, words):
    run = ktop.run("-x", probed, "--probe", "handle", *args, status=None)
    assert run.status and words in run.stderr and not has_probes(run)


@needs_uprobes
@needs_whole_system
def test_only_orphans_are_swept(ktop, probed):
    needs_program("unshare")
    args = "-x", probed, "--probe", "handle"
    # These two are not busy, so the kernel would not stand in a sweep's way.
    foreign, alive = f"ktop_{os.getpid()}/mine", f"ktop_1_{os.getpid():012x}/idle"
    lock = ("import fcntl, sys; file = open('uprobe_events', 'wb', 0, opener=lambda path, _: "
            "__import__('os').open(path, 0o2001)); "
            f"fcntl.lockf(file, fcntl.LOCK_EX, 1, {os.getpid()}); "
            "print(flush=True); sys.stdin.read()")
    place = dry_run(ktop, probed, "left").stdout.split()[1]
    with subprocess.Popen(["unshare", "-m", "sh", "-ec", 'mount -t tracefs tracefs /mnt; cd /mnt; '
                           'exec /usr/bin/python3 -c "$0"', lock],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        try:
            assert owner.stdout.readline()
            for event in foreign, alive:
                in_tracefs(f"echo 'p:{event} {place}' >> uprobe_events").check_returncode()
            living, killed = ktop.watch(*args), ktop.watch(*args)
            killed.process.kill()
            killed.wait(None)
            assert has_probes(killed)
            ktop.run(*args, "--", probed, under=("unshare", "--pid", "--fork", "--mount-proc"))
            assert not has_probes(killed) and has_probes(living)
            assert foreign in defined() and alive in defined()
            living.stop()
        finally:
            for event in foreign, alive:
                in_tracefs(f"echo '-:{event}' >> uprobe_events")


def test_a_return_that_an_exception_could_break_needs_force(ktop, workloads):
    binary = workloads.build("thrower")
    assert "--force" in dry_run(ktop, binary, "fail%return", status=2).stderr
    assert ktop.run("-x", binary, "--probe", "fail%return", "--dry-run", "--force").stdout[0] == "r"


@pytest.mark.parametrize("spec, words", [("yield%return", "coroutine"), ("locked", "safely"),
                                         ("circling", "jumps back"), ("red", "red\\x1b[31m")])
def test_hazards_are_refused_in_plain_text(ktop, workloads, spec, words):
    program = workloads.build("probe_hazards", ["-foptimize-sibling-calls"])
    assert words in dry_run(ktop, program, spec, status=2).stderr


@needs_uprobes
def test_each_probe_has_its_own_filter_and_stays_exact_beside_a_clock(ktop, workloads):
    program = workloads.build("probe_hazards")
    run = ktop.run("-e", "cpu-clock", "-F", 99, "-x", program, "--probe", "peek n", "--filter",
                   "n == 1", "--probe", "pub n", "--filter", "n == 2", "--format=json", "-d", 60,
                   "--", program)
    reports = map(json.loads, run.stdout.splitlines())
    counts = {report["event"]: report["period"] for report in reports}
    assert (counts["probe:peek"], counts["probe:pub"]) == (15, 10)


@needs_uprobes
def test_fp_stacks_at_an_entry_have_each_caller_once(ktop, workloads):
    program = workloads.build("countdown")
    stacks = ktop.stacks("-x", program, "--probe", "count_down", "--call-graph=fp", "--", program)
    assert {(stack.mark, stack.frames[1:], stack.count) for stack in stacks} == \
        {(None, ("main", *["count_down"] * depth), 5) for depth in (1, 2, 3)}
