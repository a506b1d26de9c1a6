"""A tracepoint's fields as sort keys. The counts are those of tests/workloads/known_syscalls.c."""

import re
import subprocess
from collections import Counter

import pytest

from harness import needs_program, needs_whole_system

pytestmark = needs_whole_system


def tally(profile, *keys):
    counts = Counter()
    for row in profile.rows():
        counts[row[keys[0]] if len(keys) == 1 else tuple(map(row.get, keys))] += row["samples"]
    assert profile.total("lost") == 0
    return counts


@pytest.fixture
def count(ktop, workloads):
    def run(event, *keys, flags=(), load=("mixed",)):
        return tally(ktop.profile("-e", event, "--sort", ",".join(keys), *flags, "--",
                                  workloads.build("known_syscalls"), *load,
                                  stdin=subprocess.DEVNULL), *keys)
    return run


def test_arguments_keep_their_sign(count):
    assert count("syscalls:sys_enter_lseek", "fd", "offset") == \
        {("700", "-5"): 70, ("701", "4096"): 30}
    assert count("syscalls:sys_exit_lseek", "ret", "__syscall_nr") == {("-9", "lseek"): 100}


def test_ioctl_requests(count):
    assert count("syscalls:sys_enter_ioctl", "cmd", flags=("--filter", "fd == 700")) == \
        {"TIOCGWINSZ": 11, "_IOR('x', 0xf2, 8)": 7}


@pytest.mark.parametrize("bits", ["-m64", "-m32"])
def test_system_calls_of_a_task_that_was_there_before(ktop, workloads, bits):
    try:
        workload = workloads.start(workloads.build("known_syscalls", (bits,)), "mixed")
    except OSError as error:
        pytest.skip(f"cannot run a {bits} program: {error}")
    calls = tally(ktop.follow(workload, "-e", "raw_syscalls:sys_enter", "--sort", "id"), "id")
    assert [calls[name] for name in ("getppid", "lseek", "kill")] == [300, 100, 9], calls


def test_strings_and_fields_with_the_name_of_a_key(count):
    assert count("task:task_rename", "newcomm",
                 flags=("--filter", 'newcomm != "known_syscalls"')) == \
        {"a-long-name": 15, "short": 5}
    assert count("signal:signal_generate", "field.comm", "signal_generate.sig",
                 flags=("--filter", "sig == 10")) == {("a-long-name", "10"): 9}


def test_kernel_addresses_and_flags(count):
    sites = count("kmem:kmalloc", "call_site", "gfp_flags")
    pipes = {key: samples for key, samples in sites.items()
             if re.fullmatch(r"alloc_pipe_info\+0x[0-9a-f]+", key[0])}
    assert set(pipes.values()) == {40}, sites
    assert all("GFP_KERNEL" in flags for _, flags in pipes)


def test_a_recording_reads_as_in_perf_script(ktop, workloads):
    needs_program("perf")
    data = ktop.home / "perf.data"
    # perf mounts tracefs if it finds none.
    recorded = subprocess.run(
        ["unshare", "-m", "perf", "record", "-q", "-N", "-e", "kmem:kmalloc", "-o", data,
         workloads.build("known_syscalls"), "mixed"], stdin=subprocess.DEVNULL, capture_output=True)
    if recorded.returncode:
        pytest.skip(f"perf cannot record: {recorded.stderr}")
    script = subprocess.run(["unshare", "-m", "perf", "script", "-F", "trace", "-i", data],
                            text=True, capture_output=True, check=True).stdout
    ours = tally(ktop.profile("--input", data, "--sort", "trace"), "trace")
    assert ours == Counter(map(str.strip, script.splitlines()))
    assert any("call_site=alloc_pipe_info+0x" in line for line in ours)


def test_counts_are_exact_when_no_value_repeats(count):
    offsets = count("syscalls:sys_enter_lseek", "offset", load=("seek", 4000))
    assert offsets == {str(offset): 1 for offset in range(4000)}


def test_a_misspelt_field(ktop):
    run = ktop.run("-e", "kmem:kmalloc", "--sort", "callsite", "true", status=2)
    assert "did you mean call_site?" in run.stderr


def test_a_field_is_kept_from_when_the_menu_asks_for_it(terminal, workloads):
    workload = workloads.start("known_syscalls", "turns")
    workload.go()
    terminal.start("-e", "syscalls:sys_enter_lseek", "-d", 0.2, "-p", workload.pid,
                   "--sort", "comm")
    terminal.until(r"100\.0%.* known_syscalls")
    terminal.press("g")
    terminal.until("whence")
    terminal.click(*terminal.find("fd"))
    terminal.press("Escape")
    terminal.until(r"calls +700")
    terminal.until(r"calls +701")


def test_a_pointer_to_one_of_the_kernels_strings(ktop):
    run = ktop.watch("-a", "-e", "rcu:rcu_utilization", "--sort", "s")
    run.until_samples(1, s="Start context switch").stop()
