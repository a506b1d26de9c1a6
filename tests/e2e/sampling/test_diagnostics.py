"""ktop says what its profile lacks, why, and the cure; --check says what the machine allows."""

import errno
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (FRAME_POINTERS, NO_FRAME_POINTERS, needs_program, needs_sampling,
                     needs_user_sampling_only, needs_whole_system, paranoid_level, parse_json)

pytestmark = needs_sampling

QUICKLY = ("-e", "cpu-clock:u", "-F", 4000)
STRIPPED = (*FRAME_POINTERS, "-s")


def told(run, words):
    return [line for line in run.stderr.splitlines() if words in line]


def advice(ktop, workload, words, *args, **options):
    """The one line with these words, from a run that goes on for rounds after it."""
    run = ktop.watch(*QUICKLY, "-p", workload.pid, *args, **options)
    run.until(lambda: told(run, words), words)
    line, = told(run.until_samples(run.profile.total("samples") + 1200).stop(), words)
    return line


def share(line):
    return int(re.search(r"(\d+)% of", line)[1])


def test_a_whole_profile_gets_no_advice(ktop, workloads):
    run = ktop.watch(*QUICKLY, "-p", workloads.start("split").pid)
    assert not told(run.until_samples(1500).stop(), "% of")


def test_a_stripped_program_is_told_of_once(ktop, workloads):
    program = workloads.build("chain", STRIPPED)
    line = advice(ktop, workloads.start(program), "no name: chain is stripped")
    assert share(line) > 90
    assert str(program) in line and "--debuginfod" in line


def test_the_share_is_that_of_the_subject(ktop, workloads, home):
    program = shutil.copy(workloads.build("split"), home)
    needs_program("strip")
    subprocess.run(["strip", "-N", "thirty", program], check=True)
    assert 22 <= share(advice(ktop, workloads.start(Path(program)), "split is stripped")) <= 38


def test_a_caller_without_a_name(ktop, workloads, home):
    program = shutil.copy(workloads.build("chain"), home)
    needs_program("strip")
    subprocess.run(["strip", "-N", "middle", program], check=True)
    line = advice(ktop, workloads.start(Path(program)), "chain is stripped", "-g")
    assert "have a caller with no name" in line


def test_callers_count_under_a_sample_that_has_no_name_either(ktop, home):
    needs_program("gcc")
    (home / "inner.c").write_text("static __attribute__((noipa)) void spin(void) { for (;;); }\n"
                                  "void enter(void) { spin(); }\n")
    (home / "outer.c").write_text("#include <unistd.h>\nvoid enter(void);\n"
                                  "int main(void) { alarm(60); enter(); }\n")
    for args in ("-shared", "inner.c", "-o", "inner.so"), ("outer.c", "./inner.so", "-o", "outer"):
        subprocess.run(["gcc", *STRIPPED, *args], check=True, cwd=home)
    run = ktop.watch(*QUICKLY, "--call-graph=fp", "--", "./outer")
    run.until(lambda: told(run, "outer is stripped"), "advice on the caller")
    assert share(told(run.stop(status=143), "a caller with no name: outer is stripped")[0]) > 90


@pytest.mark.parametrize("output", ["text", "folded"])
def test_a_short_run_is_told_at_its_end(ktop, workloads, output):
    run = ktop.run(f"--format={output}", "--", workloads.build("chain", STRIPPED), 200)
    assert len(told(run, "chain is stripped")) == 1
    assert "stripped" not in run.stdout


def test_children_from_before_are_told_of(ktop, workloads):
    master = workloads.start("chain", under=("timeout", 60))
    children = Path(f"/proc/{master.pid}/task/{master.pid}/children")
    if not children.exists():
        pytest.skip("the kernel does not list children")
    worker = int(children.read_text())
    try:
        alone = ktop.run("--duration=10ms", "-p", master.pid)
        both = ktop.run("--duration=10ms", "-p", f"{master.pid},{worker}")
    finally:
        master.process.terminate()
    assert told(alone, "1 of the target's children cannot be seen")
    assert not told(both, "children")


def test_hidden_rows_get_no_advice(ktop, workloads):
    run = ktop.run("-U", "--", workloads.build("chain", STRIPPED), 200)
    assert not told(run, "stripped")


@pytest.mark.parametrize("name, cures", [
    ("node", ["node --perf-basic-prof"]),
    ("node-MainThread", ["node --perf-basic-prof"]),
    ("java", ["jcmd {} Compiler.perfmap"]),
    ("python3.13", ["python3 -X perf"]),
    ("dotnet", ["DOTNET_PerfMapEnabled=3"]),
    ("beam.smp", ["erl +JPperf map"]),
    ("luajit", ["make XCFLAGS=-DLUAJIT_USE_PERFTOOLS"]),
    ("other", ["DOTNET_PerfMapEnabled=3", "+JPperf map"]),
])
def test_a_jit_without_a_map(ktop, workloads, name, cures):
    jit = workloads.start("anonymous_loop", name)
    line = advice(ktop, jit, f"{name} ({jit.pid}) has no JIT map")
    assert re.findall("`(.*?)`", line) == [cure.format(jit.pid) for cure in cures]


def test_a_jit_goes_by_the_name_of_its_process(ktop, workloads):
    jvm = workloads.start("anonymous_loop", "java", "worker-1")
    assert "node" not in advice(ktop, jvm, f"java ({jvm.pid}) has no JIT map")


def test_a_jit_without_frame_pointers(ktop, workloads):
    line = advice(ktop, workloads.start("anonymous_loop"), "are broken", "--call-graph=fp")
    assert "JIT code in" in line and "Have its runtime keep them" in line


def test_names_are_escaped(ktop, workloads):
    line = advice(ktop, workloads.start("anonymous_loop", "a\033[2J\n%p"), "has no JIT map")
    assert r"a\x1b[2J\x0a%p (" in line


def test_broken_frame_pointers_suggest_dwarf(ktop, workloads):
    workload = workloads.start(workloads.build("chain", NO_FRAME_POINTERS))
    line = advice(ktop, workload, "code in chain lacks frame pointers", "--call-graph=fp")
    assert "--call-graph=dwarf" in line


def test_a_given_dump_that_is_too_small(ktop, workloads):
    workload = workloads.start(workloads.build("recursion", NO_FRAME_POINTERS), 100)
    line = advice(ktop, workload, "needs a dump above 1024 bytes", "--call-graph=dwarf,1024")
    assert "--call-graph=dwarf,4096" in line


def test_a_dump_that_grows_needs_no_advice_and_is_shown(ktop, workloads):
    workload = workloads.start(workloads.build("recursion", NO_FRAME_POINTERS), 700)
    run = ktop.start("-e", "cpu-clock:u", "-g", "--max-stack", 1000, "-d", 0.1, "-p", workload.pid)

    def in_force():
        return [(int(rate), int(size))
                for rate, size in re.findall(r" (\d+) Hz .* dump (\d+)\n", run.stdout)]

    run.until(lambda: sum(size > 8192 for _, size in in_force()) > 3, "a larger dump").stop()
    assert in_force()[-1][0] < 997
    assert not told(run, "dump")


def test_the_default_limit_on_frames(ktop, workloads):
    workload = workloads.start("recursion", 600)
    line = advice(ktop, workload, "limit on frames", "--call-graph=dwarf,16384", "-F", 2000)
    assert "--max-stack" in line


def test_the_kernels_limit_on_frames(ktop, workloads):
    limit = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
    workload = workloads.start("recursion", limit + 10)
    line = advice(ktop, workload, "truncated", "--call-graph=fp", "--max-stack", limit + 100)
    assert "kernel.perf_event_max_stack" in line


def test_a_limit_that_was_asked_for_needs_no_advice(ktop, workloads):
    run = ktop.watch(*QUICKLY, "-p", workloads.start("chain").pid, "-g", "--max-stack", 2)
    run.until_samples(300).stop()
    assert parse_json(run.stdout)[-2]["stacks"]["complete"] == 0
    assert not told(run, "truncated")


def test_lost_samples(ktop, workloads):
    faults = workloads.start("faults", 20000)
    run = ktop.watch("-e", "page-faults", "-c", 1, "-m", 1, "-p", faults.pid)
    run.process.send_signal(signal.SIGSTOP)
    faults.go()
    faults.expect("done")
    run.process.send_signal(signal.SIGCONT)
    line, = told(run.wait(), "of samples are lost")
    assert "larger -m" in line


@needs_whole_system
def test_hidden_kernel_addresses(ktop, workloads):
    needs_program("setpriv")
    without_syslog = ("setpriv", "--bounding-set=-syslog")
    first = subprocess.check_output([*without_syslog, "grep", "-m1", " T ", "/proc/kallsyms"])
    if int(first.split()[0], 16):
        pytest.skip("this kernel shows its addresses to everyone")
    run = ktop.watch("-p", workloads.start("zeroes").pid, "-F", 4000, under=without_syslog)
    line, = told(run.until_samples(300, dso="[kernel]").stop(), "kernel addresses are hidden")
    assert "kptr_restrict" in line
    assert "kptr_restrict" in check(ktop, under=without_syslog)["kernel names"]


def check(ktop, **options):
    run = ktop.run("--check", **options)
    assert run.stderr == ""
    return dict(re.split("  +", line, maxsplit=1) for line in run.stdout.splitlines() if line)


@needs_whole_system
def test_check_as_root(ktop):
    answers = check(ktop)
    for ability in ("own processes", "whole system", "kernel samples", "other users' files",
                    "script names"):
        assert answers[ability] == "yes"
    frames = Path("/proc/sys/kernel/perf_event_max_stack").read_text().strip()
    assert answers["kernel and fp frames"].split()[0] == frames
    event = parse_json(ktop.run("--format=json", "true").stdout)[0]["event"]
    assert (answers["hardware counters"] == "yes") == (event == "cycles")


@needs_user_sampling_only
def test_check_without_privilege(ktop, stranger):
    answers = check(ktop, user=stranger, under=("prlimit", "--memlock=0"))
    assert answers["own processes"] == "yes"
    for ability in ("whole system", "kernel samples", "kernel names", "other users' files",
                    "deleted libraries", "script names"):
        assert answers[ability].startswith("no: needs root")
    assert "ulimit -l" in answers["locked memory"]


@needs_user_sampling_only
def test_check_tells_whether_a_user_may_read_a_vm(ktop, stranger):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    restricted = yama.exists() and int(yama.read_text())
    answer = check(ktop, user=stranger)["Java and node names"]
    assert "ptrace" in answer.lower() if restricted else answer == "yes"


def test_check_where_nothing_can_be_sampled(ktop, workloads):
    answers = check(ktop, under=(workloads.build("no_perf"), errno.EPERM), status=1)
    assert "seccomp" in answers["own processes"]
    assert answers["hardware counters"] == "unknown"


@needs_whole_system
@pytest.mark.parametrize("error, cure", [(errno.EPERM, "container"), (errno.ENOSYS, "seccomp")])
def test_check_where_bpf_is_withheld(ktop, workloads, error, cure):
    answers = check(ktop, under=(workloads.build("no_perf", ["-DDENIED=SYS_bpf"]), error))
    assert cure in answers["script names"] and answers["whole system"] == "yes"


@needs_whole_system
@pytest.mark.parametrize("dropped, answer", [("-sys_admin", "yes"),
                                             ("-sys_admin,-bpf", "CAP_BPF and CAP_PERFMON")])
def test_check_names_the_rights_for_scripts(ktop, dropped, answer):
    needs_program("setpriv")
    run = ktop.run("--check", under=("setpriv", f"--bounding-set={dropped}"),
                   status=int(paranoid_level() > 2))
    assert re.search(f"^script names .*{answer}$", run.stdout, re.M)


@needs_sampling
def test_tasks_too_short_to_be_sampled_are_told_of(ktop):
    loop = "for i in $(seq 300); do env true; done"
    run = ktop.run("-o", "/dev/null", "-F", 99, "sh", "-c", loop)
    assert "tasks end between two samples" in run.stderr and "-a" in run.stderr


@needs_whole_system
def test_lost_tracking_records_are_told_of(ktop, children):
    run = ktop.watch("-C", min(os.sched_getaffinity(0)))
    run.process.send_signal(signal.SIGSTOP)
    children.start(["taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                    "for i in $(seq 700); do /bin/true; done"]).wait()
    run.process.send_signal(signal.SIGCONT)
    children.start(["taskset", "-c", min(os.sched_getaffinity(0)), "true"]).wait()
    run.until_samples(1)
    assert "records of tasks and mappings were lost" in run.stop().stderr


@needs_whole_system
def test_another_pid_namespaces_proc_is_refused(ktop):
    run = ktop.run("--iterations", 1, under=["unshare", "--pid", "--fork"], status=1)
    assert "another pid namespace" in run.stderr and not run.stdout
