"""What --record and --format=pprof write, --input shows as the live run did."""

import pytest

from harness import needs_sampling, needs_whole_system, wait_until

pytestmark = needs_sampling

CLOCK = ("-e", "cpu-clock")


@pytest.mark.parametrize("events, view", [
    (CLOCK, "-g --inline --format=folded"),
    (CLOCK, "--sort srcline,symbol,dso,tid,cpu --format=tsv"),
    pytest.param(("--off-cpu", "-g", *CLOCK), "--sort state,wait,symbol --format=tsv",
                 marks=needs_whole_system),
    pytest.param(("-e", "sched:sched_switch"), "--sort prev_state,prev_comm --format=tsv",
                 marks=needs_whole_system),
])
def test_a_recording_and_its_conversion_give_the_live_report(ktop, workloads, events, view):
    def report(*args):
        ktop.run("-o", "report", "-E", 0, *view.split(), *args)
        text = (ktop.home / "report").read_text()
        (ktop.home / "report").unlink()
        return text

    live = report(*events, "--record", "folder", "-d", 1000, "--", "sh", "-c",
                  f"{workloads.build('inlined')} 100; sleep 0.05")
    assert "leaf" in live or "outer" in live or "sleep" in live
    assert report("--input", "folder") == live
    ktop.run("--input", "folder", *view.split()[:-1], "--format=pprof", "-o", "all.pb.gz")
    assert report("--input", "all.pb.gz") == live


def test_stacks_that_the_screen_starts_are_read_back(ktop, terminal, workloads):
    workload = workloads.start("spinner", 60000)
    terminal.start(*CLOCK, "-p", workload.pid, "--record", "folder")
    workload.go()
    wait_until(lambda: list(ktop.home.glob("folder/*.pb.gz")), "a file without stacks")
    terminal.press("2")
    terminal.until(r"stacks (all|[1-9]\d%) complete")
    terminal.press("q")
    terminal.until_exit(0)

    run = ktop.run("--input", "folder", "-g", "--format=json")
    assert "no stacks" not in run.stderr
    assert any(row["children"] > row["self"] for row in run.profile.rows())
    assert "spinner was recorded without stacks for a time" in run.stderr


def test_cut_stacks_are_not_blamed_on_the_last_size_of_the_dump(ktop, workloads):
    program = workloads.build("stack_depths", ("-fomit-frame-pointer", "-pthread"))
    ktop.run(*CLOCK, "--call-graph=dwarf,1024", "--record", "folder", "--", program, 300, 40,
             "deep")
    warning = ktop.run("--input", "folder").stderr
    assert "stack_depths did not fit the dump of that moment" in warning
