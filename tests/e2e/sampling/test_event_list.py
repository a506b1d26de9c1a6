"""--list, the ways to tracefs, and the forms of -e that this machine can sample."""

import subprocess
from pathlib import Path

import pytest

from harness import needs_user_sampling_only, needs_whole_system, parse_json
from harness.sanitizer import not_under

pytestmark = needs_whole_system

needs_tracefs = pytest.mark.skipif("tracefs" not in Path("/proc/filesystems").read_text(),
                                   reason="needs a kernel with tracefs")
PMUS = Path("/sys/bus/event_source/devices")


def without_tracefs(script):
    """A prefix that runs `script` in a mount namespace of its own; "$@" is ktop."""
    return ["unshare", "--mount", "sh", "-ec", f"umount -a -t tracefs; {script}", "sh"]


def as_user(user):
    return f"setpriv --reuid={user.pw_uid} --regid={user.pw_gid} --clear-groups"


def listed(run):
    return dict(line.split(maxsplit=1) for line in run.stdout.splitlines())


def test_what_is_listed_samples_and_the_rest_does_not(ktop):
    events = listed(ktop.run("--list"))
    assert events["page-faults"] == "software, also faults"
    for name in ("task-clock", "instructions", "LLC-load-misses"):
        run = ktop.run("--format=json", "-e", name, "true", status=None)
        assert (run.status == 0) == (name in events), run.stderr


@needs_tracefs
@pytest.mark.parametrize("pattern, names", [
    ("OR-FAULTS", {"minor-faults", "major-faults"}),
    ("*-clock", {"cpu-clock", "task-clock"}),
    ("sched:sched_wakeu*", {"sched:sched_wakeup", "sched:sched_wakeup_new"}),
])
def test_a_pattern_is_a_substring_or_a_glob(ktop, pattern, names):
    assert set(listed(ktop.run("--list", pattern))) == names


def test_an_empty_list_is_a_failure(ktop):
    run = ktop.run("--list", "no-such-event", status=1)
    assert not run.stdout and "matches 'no-such-event'" in run.stderr
    assert "one pattern" in ktop.run("--list", "a", "b", status=2).stderr


@pytest.mark.skipif(not (PMUS / "msr/events/tsc").exists(), reason="needs the msr PMU")
def test_an_event_that_only_counts_says_so(ktop):
    assert listed(ktop.run("--list", "msr/tsc"))["msr/tsc/"] == "PMU; counts, but cannot sample"
    assert "cannot sample" in ktop.run("--format=json", "-e", "tsc", "true", status=1).stderr


@needs_tracefs
@needs_user_sampling_only
def test_a_user_sees_what_opens_without_the_kernel(ktop, stranger):
    run = ktop.run("--list", under=without_tracefs(f'exec {as_user(stranger)} "$@"'))
    events = listed(run)
    assert events["cpu-clock"] == "software; user code only"
    assert "no samples" in events["context-switches"]
    assert not {"msr/tsc/", "sched:sched_switch"} & set(events)
    assert "tracefs is not mounted" in run.stderr and "run as root" in run.stderr


@needs_tracefs
@needs_user_sampling_only
def test_a_user_who_reads_tracefs_sees_only_the_tracepoints_that_open(ktop, stranger):
    reader = "--inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
    script = f'mount -t tracefs tracefs /sys/kernel/tracing; exec {as_user(stranger)} {reader} "$@"'
    events = listed(ktop.run("--list", "tracepoint", under=without_tracefs(script)))
    assert events["raw_syscalls:sys_enter"] == "tracepoint; user code only"
    assert "sched:sched_switch" not in events


@needs_tracefs
@pytest.mark.parametrize("old_kernel", [False, True])
def test_tracefs_is_reached_without_a_trace_in_the_mount_table(ktop, workloads, old_kernel):
    # Shared mounts, as under systemd, would bring back what a careless namespace mounts.
    wrapper = workloads.build("no_fsopen") if old_kernel else ""
    script = ("mount --make-rshared /; cat /proc/self/mountinfo > before; "
              f'{wrapper} "$@"; cat /proc/self/mountinfo > after')
    assert "sched:sched_switch" in listed(ktop.run("--list", under=without_tracefs(script)))
    before = (ktop.home / "before").read_text()
    assert "tracefs" not in before and (ktop.home / "after").read_text() == before


@needs_tracefs
@not_under("ASan", "TSan", because="the sanitizer needs a thread too")
@pytest.mark.parametrize("threads, cause", [(1, "ulimit -u"), (2, "tracefs is not mounted")])
def test_no_thread_for_signals_or_for_mounting_tracefs_is_no_crash(ktop, stranger, threads, cause):
    script = f'exec {as_user(stranger)} prlimit --nproc={threads} "$@"'
    run = ktop.run("--batch", "-e", "sched:*", under=without_tracefs(script), status=None)
    assert cause in run.stderr and run.process.returncode > 0


@needs_tracefs
def test_tracefs_is_found_where_it_is_mounted(ktop):
    script = ("mkdir 'odd place'; mount -t tracefs tracefs 'odd place'; "
              'exec setpriv --bounding-set=-sys_admin "$@"')
    assert "sched:sched_switch" in listed(ktop.run("--list", under=without_tracefs(script)))


@needs_tracefs
@pytest.mark.parametrize("typo, name", [
    ("page-fualts", "page-faults"),
    ("sched:sched_swich", "sched:sched_switch"),
    ("sched_switch", "sched:sched_switch"),
])
def test_a_typo_gets_the_nearest_name(ktop, typo, name):
    run = ktop.run("--format=json", "-e", typo, "true", status=2)
    assert f"did you mean '{name}'?" in run.stderr


def samples_by_event(ktop, events, *command):
    text = ktop.report("--format=json", "-E", 0, "-e", events, *command)
    samples = {}
    for report in parse_json(text):
        rows = samples.setdefault(report["event"], {})
        for row in report["rows"]:
            rows[row["symbol"]] = rows.get(row["symbol"], 0) + row["samples"]
    return samples


def test_breakpoints_count_each_access(ktop, workloads):
    if "breakpoint" not in ktop.run("--list").stdout:
        pytest.skip("needs hardware breakpoints")
    program = workloads.build("watchpoint", flags=("-O1", "-no-pie"))
    symbols = subprocess.check_output(["nm", program], text=True).split()
    place = f"mem:0x{symbols[symbols.index('watched') - 2]}/8"
    events = f"{{{place}:w/name=writes,period=1/,{place}:rw/name=tenths,period=10/}}:u"
    assert samples_by_event(ktop, events, program) == {
        "writes": {"writer": 300}, "tenths": {"writer": 30, "reader": 20}}


def test_a_pmu_in_sysfs_takes_terms(ktop, workloads):
    program = workloads.build("watchpoint", flags=("-O1", "-no-pie"))
    samples = samples_by_event(ktop, "software/config=2,period=1/u,faults/period=1/u", program)
    assert samples["software/config=2,period=1/u"] == samples["page-faults/period=1/u"] != {}
