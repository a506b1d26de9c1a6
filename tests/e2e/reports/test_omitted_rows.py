"""A report tells what its limits and filters leave out, and its header only what has happened."""

import os
import re
import shutil

import pytest

from harness import needs_sampling, needs_whole_system, parse_json
from harness.fake_recording import Code, Recorded
from harness.fake_perf_data import Synthetic

CLOCK = ("-e", "cpu-clock")


@pytest.fixture
def shop(home):
    """Four processes with a function each, at 50%, 30%, 15% and 5%. The last runs in a library."""
    recorded = Recorded().second(0)
    for pid, (count, name) in enumerate([(50, "find"), (30, "hash"), (15, "copy")], 10):
        recorded.sample(count, name, "main", pid=pid, tid=pid)
    recorded.sample(5, Code((("pack", "", 0),), "/lib/libz.so"), "main", comm="cron", pid=9, tid=9)
    return ("--input", recorded.write(home / "shop"))


@pytest.mark.parametrize("flags, rows, share", [
    ("-E 2 --no-children", 2, 20),
    ("-E 2", 4, 20),
    ("-E 3 --percent-limit 20 --no-children", 2, 20),
    ("-f 10 --no-children", 1, 5),
    ("--percent-limit 90 --no-children", 4, 100),
    ("-E 1 --symbols hash,copy", 1, 15),
    ("-E 1 --processes", 3, 50),
])
def test_a_report_ends_with_what_is_left_out(ktop, shop, flags, rows, share):
    flags = (*shop, *flags.split())
    words = f"{rows} more row{'s' * (rows > 1)} with {share}.00%"
    report, = parse_json(ktop.report("--format=json", *flags))
    assert report["more"] == {"rows": rows, "self": share}
    assert ktop.report(*flags).endswith(f"\n... {words}\n\n")
    tsv = ktop.run("--format=tsv", *flags)
    assert words in tsv.stderr and "more" not in tsv.stdout


def test_a_whole_report_leaves_nothing_out(ktop, shop):
    assert ktop.profile(*shop).reports[0]["more"] == {"rows": 0, "self": 0}
    assert "more" not in ktop.report(*shop) + ktop.run("--format=tsv", *shop).stderr


def test_a_hierarchy_counts_the_rows_of_its_last_level(ktop, shop):
    text = ktop.report(*shop, "--hierarchy", "--no-children", "-E", 1)
    assert text.endswith("\n... 3 more rows with 50.00%\n\n")


def test_the_screen_tells_what_a_limit_leaves_out(terminal, shop):
    terminal.start(*shop, "--no-children", "-E", 2)
    terminal.until(r"2 more rows with 20\.0%")


@pytest.mark.parametrize("name", ["text", "json", "folded", "html", "pprof"])
def test_a_filter_that_matches_nothing_says_so(ktop, shop, name):
    run = ktop.run(*shop, f"--format={name}", "--comms", "shpo", "--symbols", "find")
    assert run.stderr == "ktop: no sample matches --comms shpo (set on the command line)\n"


@pytest.mark.parametrize("line, flag", [
    ("comms = typo", "--comms typo"), ("dsos = typo", "--dsos typo"),
    ("symbols = a,b", "--symbols a,b"), ("hide_user_symbols = true", "-U"),
])
def test_it_names_the_config_file_that_set_it(ktop, shop, line, flag):
    ktop.config.write_text(f"[ktop]\n{line}\n")
    assert f"no sample matches {flag} (set in {ktop.config}:2)\n" in ktop.run(*shop).stderr


def test_filters_that_match_only_apart(ktop, shop):
    run = ktop.run(*shop, "--comms", "cron", "--symbols", "find")
    assert re.search(r"--comms cron \(.*\) together with --symbols find", run.stderr)


def test_a_caller_matches_only_where_it_gets_a_row(ktop, shop):
    assert not ktop.run(*shop, "--symbols", "main,absent").stderr
    assert "no sample matches" in ktop.run(*shop, "--symbols", "main", "--format=folded").stderr


def test_the_screen_names_a_filter_that_matches_nothing(ktop, terminal, shop):
    ktop.config.write_text("[ktop]\ncomms = typo\n")
    terminal.start(*shop)
    terminal.until(r"No sample in this window matches --comms typo \(set in\s+\S+config:2\)")


def test_an_html_page_names_its_filters(ktop, shop):
    assert "filter:  comms cron" in ktop.report(*shop, "--format=html", "--comms", "cron")


@needs_sampling
def test_a_run_without_an_end_says_it_once(ktop, workloads):
    run = ktop.watch(*CLOCK, "-p", workloads.start("chain").pid, "--comms", "typo")
    run.until(lambda: "so far, no sample matches --comms typo" in run.stderr, "the message")
    assert run.stop().stderr.count("no sample matches") == 1


@needs_whole_system
def test_a_kernel_filter_that_matches_nothing(ktop):
    run = ktop.run("-e", "syscalls:sys_enter_close", "--filter", "fd == 12345", "true")
    assert "no sample matches --filter 'fd == 12345'" in run.stderr


@needs_sampling
def test_comms_takes_a_long_name_of_a_process_or_the_name_of_a_thread(ktop, workloads):
    def functions(*args):
        return ktop.profile(*args).values("symbol") & {"shared_work", "minor_work"}

    assert functions(*CLOCK, "--record", "folder", "--comms", "numbered_threads", "--",
                     workloads.build("numbered_threads")) == {"shared_work", "minor_work"}
    assert functions("--input", "folder", "--comms", "helper") == {"minor_work"}
    assert not functions("--input", "folder", "--comms", "helpers,numbered")


@needs_sampling
@pytest.mark.parametrize("spelling", ["{home}/first/chain", "./link"])
@pytest.mark.alone
def test_dsos_takes_a_path(ktop, workloads, home, spelling):
    for folder, program in ("first", "chain"), ("second", "split"):
        (home / folder).mkdir()
        shutil.copy(workloads.build(program), home / folder / "chain")
    os.symlink("first/chain", home / "link")
    profile = ktop.profile(*CLOCK, "--dsos", spelling.format(home=home), "--", "sh", "-c",
                           "first/chain 100; second/chain 100")
    assert profile.samples(symbol="inner") > 50
    assert not profile.samples(symbol="sixty")


def test_dsos_takes_the_path_that_a_recording_has(ktop, shop):
    assert ktop.profile(*shop, "--dsos", "/lib/libz.so").values("symbol") == {"pack"}


@pytest.mark.parametrize("count, words", [(0, "lost 0  busy"), (7, "lost 0  skipped 7  busy")])
def test_perfs_throttle_shows_only_when_it_has_happened(ktop, terminal, home, count, words):
    recorded = Recorded().second(0, busy=100, all=400, throttled=count).sample(90, "find")
    flags = ("--input", recorded.write(home / "shop"))
    text = ktop.report(*flags)
    assert words in text and "throttled" not in text
    assert ktop.profile(*flags).total("throttled") == count
    terminal.start(*flags)
    terminal.until(rf"{words.removesuffix('  busy')}$(.|\n)*find")
    assert "throttled" not in terminal.text()


def test_folded_output_keeps_the_weight_of_light_stacks(ktop, workloads, home):
    """Of five samples, four weigh 0.4 of the mean, each in a function of its own."""
    recording = Synthetic(workloads.build("split", ["-no-pie"]), 0)
    recording.sample(recording.at["sixty"], 3400)
    for name in "thirty", "ten", "main", "_start":
        recording.sample(recording.at[name], 400)
    assert ktop.stacks("--input", recording.write(home / "perf.data")).total == 5
