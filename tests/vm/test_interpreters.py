"""The walkers pass the verifiers of other kernels and of arm64, and give the right stacks there."""

import os
import re
import sys
from pathlib import Path

import pytest

from arm64_guest import SYSROOT, Arm64Guest
from guest import ROOT, output
from test_guest import new_guest
from test_machines import OWN_TIME, SUITES

sys.path.insert(0, str(ROOT / "tests/e2e"))
from harness.interpreters import assert_paths  # noqa: E402
from harness.reports import Stacks  # noqa: E402

pytestmark = pytest.mark.skipif(not os.environ.get("KTOP_TEST_VMLINUX"),
                                reason="boots many guests, which is slow: run `make test-vm`")

# Debian's program, its flags, its workload, and the function that calls the paths.
LANGUAGES = {
    "python": ("python3.*[0-9]", "-S", "python/paths.py", "main"),
    "php": ("php[0-9].[0-9]", "-n", "php/paths.php", "main"),
    "perl": ("perl", "", "perl/paths.pl", "main::main"),
    "ruby": ("ruby[0-9].[0-9]", "--disable-gems", "ruby/paths.rb", "Object#main"),
}
PYTHON_FILES = """import os, random, sys, encodings.ascii
print(*(module.__file__ for module in sys.modules.values() if hasattr(module, "__file__")))"""


def add_python_files(guest, root, imports="os"):
    for path in output("/usr/bin/python3", "-S", "-c", f"import {imports}\n{PYTHON_FILES}").split():
        guest.add(path[1:], (root / path[1:]).read_bytes())


def add_interpreters(guest, root, languages=LANGUAGES):
    """/commands gets a line for each language: its name, and how to run its workload."""
    commands = ""
    for language in languages:
        pattern, flags, workload, _ = LANGUAGES[language]
        program = max((root / "usr/bin").glob(pattern))
        guest.add_program(program)
        guest.add(workload, (ROOT / "tests/workloads" / workload).read_bytes())
        commands += f"{language} /bin/{program.name} {flags} /{workload}\n"
    guest.add("commands", commands.encode())
    add_python_files(guest, root)
    for name in "strict", "warnings":
        path, = root.glob(f"usr/lib/*/perl-base/{name}.pm")
        guest.add(path.relative_to(root), path.read_bytes())


@pytest.fixture(scope="module", params=[*SUITES, "arm64"])
def results(request, tmp_path_factory):
    if request.param == "arm64":
        guest = Arm64Guest(tmp_path_factory.mktemp("arm64_interpreters"))
        add_interpreters(guest, SYSROOT)
        return guest.run("interpreters.sh", megabytes=1024, counted=True)
    guest = new_guest(tmp_path_factory, *SUITES[request.param])
    add_interpreters(guest, Path("/"))
    return guest.run("interpreters.sh", megabytes=1024, qemu_options=OWN_TIME)


@pytest.fixture(scope="module", params=SUITES)
def events(request, tmp_path_factory):
    guest = new_guest(tmp_path_factory, *SUITES[request.param])
    add_interpreters(guest, Path("/"))
    add_python_files(guest, Path("/"), "collections.abc, mmap, threading")
    guest.add("sampled.py", (ROOT / "tests/workloads/python/sampled.py").read_bytes())
    return guest.run("script_events.sh", megabytes=1024, cpus="2")


def test_each_kind_of_event_has_names(events):
    assert '"symbol":"contend"' in events.text("child.json")
    assert {"stuck", "nap"} <= set(events.samples("waits", "symbol"))
    for run in "all", "task":
        assert {int(cpu) for cpu in events.samples(run, "cpu", symbol="contend")} == {0, 1}


def answer(results, run):
    return re.search("^script names +(.*)", results.text(f"{run}.json"), re.M)[1]


def test_the_verifier_accepts_every_walker(results):
    assert answer(results, "check") == "yes", results.text("check.json")[-4000:]


@pytest.mark.parametrize("language", LANGUAGES)
def test_stacks_are_right(results, language):
    assert results.text(f"{language}.status") == "0\n", results.text(f"{language}.log")
    stacks = Stacks.parse(results.text(f"{language}.stacks"))
    assert_paths(stacks, LANGUAGES[language][-1], 0.99)


@pytest.mark.parametrize("run, cure", [("no_btf", "CONFIG_DEBUG_INFO_BTF"),
                                       ("lockdown", "locked down")])
def test_a_refusal_names_its_cure(results, run, cure):
    assert cure in answer(results, run)


def test_without_bpf_the_c_frames_show_with_advice(results):
    names = results.samples("locked_out", "symbol")
    assert names["_PyEval_EvalFrameDefault"]
    assert not results.samples("locked_out", "dso")["[python]"]
    assert results.text("locked_out.log").count("ktop --check") == 1


def test_a_process_is_found_from_a_pid_namespace(results):
    reports = results.text("nested.json")
    assert re.search(r'"dso":"\[python\]","symbol":"p\d_7"', reports), results.text("nested.log")
