"""Which filters limit what --record stores, and how a file names them."""

import gzip

import pytest

from harness import needs_sampling
from harness.pprof import Pprof

pytestmark = needs_sampling

CLOCK = ("-e", "cpu-clock", "-g")


@pytest.fixture
def command(workloads, home):
    """Two programs run in turn, each with its own name for its work."""
    for name in "public", "secret":
        program = workloads.build("spinner", ("-fno-omit-frame-pointer", f"-DWORK={name}_work"))
        (home / name).write_bytes(program.read_bytes())
        (home / name).chmod(0o755)
    return "--", "sh", "-c", "./public 80 </dev/null; ./secret 80 </dev/null"


def stored(home):
    return b"".join(gzip.decompress(path.read_bytes()) for path in home.glob("rec/*.pb.gz"))


@pytest.mark.parametrize("flag, value", [("comms", "public"), ("dsos", "public"),
                                         ("symbols", "public_work")])
def test_a_flag_limits_the_recording_which_names_it(ktop, home, command, flag, value):
    live = ktop.profile(*CLOCK, "--record", "rec", f"--{flag}", value, *command)
    assert b"secret" not in stored(home)
    for path in home.glob("rec/*.pb.gz"):
        assert f"filter:  {flag} {value}" in Pprof.read(path).comments

    ktop.run("--input", "rec", "--format=pprof", "-o", "extract")
    for source in "rec", "extract":
        run = ktop.run("--input", source, "--format=json", "-E", 0)
        assert run.profile.total("samples") == live.samples() > 0
        assert f"passed a filter, so shares are of those: {flag} {value}" in run.stderr


def test_hidden_code_and_callees_are_not_stored(ktop, home, command):
    ktop.run(*CLOCK, "--record", "rec", "-K", "--ignore-callees", "^plugin_work$", *command)
    assert b"plugin_work" in stored(home) and b"secret_work" not in stored(home)
    run = ktop.run("--input", "rec", "--format=json", "-E", 0)
    assert "[kernel]" not in run.profile.values("dso")
    assert "kernel hidden  ignore-callees ^plugin_work$" in run.stderr


def test_a_config_files_filter_limits_only_what_is_shown(ktop, home, command):
    ktop.config.write_text("[ktop]\ncomms = public\nsymbols = public_work\n")
    assert ktop.profile(*CLOCK, "--record", "rec", *command).values("comm") == {"public"}
    ktop.config.write_text("")
    run = ktop.run("--input", "rec", "--format=json")
    assert run.profile.samples(symbol="secret_work") and "filter" not in run.stderr


@pytest.mark.alone
def test_a_config_file_hides_inlined_callees_only_from_the_report(ktop, workloads):
    ktop.config.write_text("[ktop]\nignore-callees = ^outer$\n")
    live = ktop.stacks(*CLOCK, "--inline", "--record", "rec", "--", workloads.build("inlined"), 100)
    assert live.ending_in("outer").total == live.through("outer").total > live.total / 2
    ktop.config.write_text("")
    replay = ktop.stacks("--input", "rec", "-g", "--inline")
    assert replay.through("outer").total == live.through("outer").total
    assert replay.through("outer").total > 2 * replay.ending_in("outer").total


def test_the_screens_keys_change_nothing_in_the_recording(ktop, terminal, workloads):
    workload = workloads.start("spinner", 100)
    terminal.start(*CLOCK, "-p", workload.pid, "--record", "rec", "--comms", "spinner")
    terminal.until("cpu-clock")
    terminal.press("U")
    terminal.until("user hidden")
    workload.go()
    terminal.until("The target has ended")
    terminal.press("q")
    terminal.until_exit(0)

    terminal.start("--input", "rec")
    terminal.until(r"alpha(.|\n)*Only what passed a filter was recorded: comms spinner *$")
