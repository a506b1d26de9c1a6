"""What --baseline matches with what, which filters it takes, and what it measures."""

import json
import random
import re
import shutil
import subprocess

import pytest

from harness import needs_sampling, parse_json
from harness.fake_perf_data import CALLCHAIN, PID, Synthetic
from harness.pprof import write_pprof

USER_CONTEXT = 2**64 - 512


def report(ktop, now, before, *args):
    run = ktop.run("--input", now, "--baseline", before, "--format=json", "-E", 0, *args)
    return *parse_json(run.stdout), run.stderr


def figures(ktop, now, before, *args):
    return {row["symbol"]: (row["before"], row["now"])
            for row in report(ktop, now, before, "--compare=share", *args)[0]["rows"]
            if row["before"] or row["now"]}


def page_changes(page):
    profile = json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1])
    baseline, nodes = profile["baseline"], profile["nodes"]
    selves = baseline["timed"] and profile.get("cpuTimes") or nodes[2::3]
    return [now * baseline["now"] - before * baseline["before"]
            for now, before in zip(selves, baseline["self"], strict=True)]


def sample_everywhere(program, path, rng):
    """Samples at random bytes of step() and main(), which each have main() as their caller."""
    made = Synthetic(program, CALLCHAIN, frequency=1000)
    sizes = dict((name, int(size, 16)) for size, name in re.findall(
        r"^\w+ (\w+) [tT] (main|step)$",
        subprocess.check_output(["nm", "-S", program], text=True), re.M))
    for _ in range(400):
        name = rng.choice(["main", "step"])
        ip = made.at[name] + rng.randrange(sizes[name])
        callers = [made.at["main"] + sizes["main"] - 8] * (name == "step")
        made.sample(ip, rng.randrange(1, 10**6), chain=(USER_CONTEXT, ip, *callers))
    return made.write(path)


@pytest.fixture
def both_ways(workloads, home):
    program = workloads.build("both_ways", ["-no-pie", "-g"])
    return sample_everywhere(program, home / "both.data", random.Random(1))


def random_folded(path, rng):
    names = ["main", "read", "read_[k]", "step", "step_[i]", "step (a.c)", "step | main", "[rare]"]
    path.write_text("".join(
        f"{rng.choice(['both_ways', 'other'])};"
        f"{';'.join(rng.choices(names, k=rng.randint(1, 4)))} {rng.randint(1, 999)}\n"
        for _ in range(60)))
    return path


def random_flags(rng, kind):
    keys = ["process", "comm", "pid", "tid", "dso", "symbol", "srcline", "srcfile", "host"]
    choices = [[f"--sort={','.join(rng.sample(keys, rng.randint(1, 3)))}"], ["--inline"],
               ["--idle"], ["-K", "-U"], ["--no-children"], ["--comms=both_ways"],
               ["--symbols=step", "--symbols=main,read"], ["--ignore-callees=main"],
               ["--max-stack=1"]]
    if kind != "folded":
        choices += [["--dsos=both_ways"], [f"--pid={PID}", f"--tid={PID}"],
                    ["--compare=share", "--compare=total", "--compare=cpu"]]
    if kind == "perf.data":
        choices.append(["--no-demangle"])
    return [rng.choice(flags) for flags in choices if rng.random() < 0.3]


@pytest.mark.parametrize("kind", ["perf.data", "pprof", "folded"])
def test_a_profile_does_not_differ_from_itself(ktop, both_ways, home, kind):
    rng = random.Random(kind)
    path = random_folded(home / "stacks", rng) if kind == "folded" else both_ways
    if kind == "pprof":
        path = home / "both.pb.gz"
        ktop.run("--input", both_ways, "--inline", "-o", path)
    seen = 0
    for _ in range(20):
        args = "--input", path, "--baseline", path, *random_flags(rng, kind)
        changes = list(ktop.profile(*args).values("change"))
        heading, *lines = (line.split("\t")
                           for line in ktop.report(*args, "--format=tsv").splitlines())
        changes += [float(line[heading.index("change")]) for line in lines]
        changes += page_changes(ktop.report(*args, "--format=html"))
        text = ktop.report(*args, *rng.choice([["-H"], []]))
        printed = re.findall(r"^ *(~?[-+][\d.]+)(?:%|pt|s) ", text, re.M)
        assert not any(changes) and all(re.fullmatch(r"\+0\.0+", one) for one in printed), args
        seen += len(printed)
    assert seen > 12


def test_no_view_shows_a_change_from_itself(terminal, both_ways):
    terminal.start("--input", both_ways, "--baseline", both_ways, "--inline")
    for keys, last in [("1", "step"), ("2E", "step"), ("vE", "Bottom up"), ("3", "change"),
                       ("4", "Hottest")]:
        terminal.press(*keys)
        terminal.until(rf"recorded(.*\n)*.*{last}")
        assert set(re.findall(r"~?[-+]\d+\.\d", terminal.text())) == {"+0.0"}
        assert re.search("Before +Now|before, .* now", terminal.text())
    terminal.press("q")
    terminal.until_exit(0)


def test_a_side_without_inlined_frames_matches(ktop, both_ways):
    ktop.run("--input", both_ways, "-o", "plain.pb.gz")
    ktop.run("--input", both_ways, "--inline", "-o", "inlined.pb.gz")
    plain = figures(ktop, "plain.pb.gz", "plain.pb.gz")
    assert plain != figures(ktop, "inlined.pb.gz", "inlined.pb.gz")
    for args in [(both_ways, "plain.pb.gz", "--inline"), ("inlined.pb.gz", "plain.pb.gz"),
                 ("plain.pb.gz", "inlined.pb.gz"), (both_ways, "inlined.pb.gz")]:
        assert figures(ktop, *args) == plain
        assert "Only one side has inlined functions" in report(ktop, *args)[1]
        page = ktop.report("--input", args[0], "--baseline", *args[1:], "--format=html",
                           "--compare=share")
        assert not any(page_changes(page))


def test_a_renamed_binary_matches(ktop, terminal, workloads, both_ways, home):
    program = home / "a_much_longer_name_than_a_comm"
    shutil.copy(workloads.build("both_ways", ["-no-pie", "-g"]), program)
    renamed = sample_everywhere(program, home / "renamed.data", random.Random(1))
    compared, messages = report(ktop, renamed, both_ways)
    assert {(row["dso"], row["change"]) for row in compared["rows"]} == {(program.name, 0)}
    assert f"Counting the baseline's both_ways as {program.name}" in messages
    assert not any(page_changes(ktop.report("--input", renamed, "--baseline", both_ways,
                                            "--format=html")))

    for flag, name in ("--comms", program.name), ("--dsos", program.name), ("--dsos", program):
        assert f"{flag} hides one side: give it both both_ways and" in report(
            ktop, renamed, both_ways, flag, name)[1]
        compared, messages = report(ktop, renamed, both_ways, flag, f"both_ways,{name}")
        assert {row["change"] for row in compared["rows"]} == {0} and "hides" not in messages

    terminal.start("--input", renamed, "--baseline", both_ways)
    terminal.until("recorded(.*\n)*Counting the baseline's")
    terminal.press("d", "t")
    terminal.until(r"› .* › (.*\n)+ *\+0.0% .*step\n")
    terminal.press("q")
    terminal.until_exit(0)


def profile(path, processes):
    """Each process is a dictionary from a function's name to its samples."""
    write_pprof(path, [([name], [count, count * 10**6], {"comm": process})
                       for process, functions in processes.items()
                       for name, count in functions.items()], duration=10**9)
    return path


def test_bare_names_match_qualified_ones(ktop, home):
    old = profile(home / "old", {"app": {"parse": 500, "max": 300, "scan (a.c)": 200}})
    new = profile(home / "new", {"app": {"parse (a/util.c)": 400, "parse (util.c #2)": 100,
                                         "min | max": 300, "scan (b.c)": 200}})
    assert figures(ktop, new, old) == {"parse": (50, 50), "min | max": (30, 30),
                                       "scan (a.c)": (20, 0), "scan (b.c)": (0, 20)}


def test_few_matches_are_told_and_other_programs_stay_apart(ktop, home):
    old = profile(home / "old", {"backup": {"compress": 900}, "db": {"query": 100}})
    new = profile(home / "new", {"cc": {"compile": 800}, "db": {"query": 200}})
    compared, messages = report(ktop, new, old)
    assert {row["comm"] for row in compared["rows"]} == {"backup", "cc", "db"}
    assert compared["baseline"]["matched"] == 20
    assert "Few rows match the baseline's: 20%" in messages and "Counting" not in messages
    assert "Few frames match" in ktop.report("--input", new, "--baseline", old, "--format=html")
    assert "Few" not in report(ktop, new, new)[1]


def test_noise_is_marked_and_zero_has_no_minus(ktop, home):
    (home / "old").write_text("app;big 600000\napp;grown 399000\napp;small 1000\n")
    (home / "new").write_text("app;big 590000\napp;grown 409010\napp;small 990\n")
    rows = report(ktop, "new", "old")[0]["rows"]
    assert {row["symbol"] for row in rows if row["within_noise"]} == {"small"}
    for name in "text", "json", "tsv":
        assert "-0.00" not in ktop.report("--input", "new", "--baseline", "old", "--format", name)
    assert re.search(r"~\+0.00pt .* small\n.* app\n... ~ marks a change that is within sampling",
                     ktop.report("--input", "new", "--baseline", "old"))
    assert "only --compare=share" in ktop.run("--input", "new", "--baseline", "old",
                                              "--compare=total", status=1).stderr


@needs_sampling
@pytest.mark.parametrize("period, noisy", [(1, False), (2, True)])
def test_events_that_are_all_counted_have_no_noise(ktop, home, period, noisy):
    for name, command in ("old", ["true"]), ("new", ["sh", "-c", ":"]):
        ktop.run("-e", "page-faults", "-c", period, "--format=pprof", "-o", name, "--", *command)
    rows = report(ktop, "new", "old")[0]["rows"]
    assert any(row["change"] for row in rows)
    assert any(row["within_noise"] for row in rows) == noisy


def test_ids_filter_the_baseline_only_if_it_is_the_same_recording(ktop, home):
    def write(name, first):
        write_pprof(home / name, [([function], [100, 10**8], {"comm": "app", "pid": pid})
                                  for function, pid in [("one", first), ("two", 8)]],
                    duration=10**9)
        return name

    shutil.copy(home / write("now", 7), home / "copy")
    for same in "now", "copy":
        assert figures(ktop, "now", same, "-p", 7) == {"one": (100, 100)}
    assert figures(ktop, "now", write("other", 9), "-p", 7) == {"one": (50, 100), "two": (50, 0)}


@needs_sampling
def test_two_runs_of_a_command_compare_by_total_cpu_time(ktop, workloads):
    program = workloads.build("split")
    ktop.run("-o", "short.pb.gz", program, 200)
    ktop.run("--record", "long", program, 480)
    ktop.run("--input", "long", "-o", "long.pb.gz")
    for now in "long", "long.pb.gz":
        compared, _ = report(ktop, now, "short.pb.gz", "--sort=process")
        row, = compared["rows"]
        assert compared["baseline"]["measure"] == "total"
        assert (row["before"], row["now"]) == pytest.approx((0.2, 0.48), rel=0.15)
    assert re.search(r"CPU \S+s before, \S+s now \(2\.\d\d times\)",
                     ktop.report("--input", "long", "--baseline", "short.pb.gz"))
    assert report(ktop, "long", "short.pb.gz", "--compare=cpu")[0]["baseline"]["measure"] == "cpu"

    ktop.run("-o", "cut.pb.gz", "--duration", 0.1, program, status=143)
    ktop.run("-o", "killed.pb.gz", "sh", "-c", f"{program} 40; kill -9 $$", status=137)
    for partial in "cut.pb.gz", "killed.pb.gz":
        assert report(ktop, partial, "short.pb.gz")[0]["baseline"]["measure"] == "cpu"


def test_a_restarted_process_matches_by_name(terminal, home):
    for name, pid, time in ("old", 7, 2 * 10**8), ("new", 9, 5 * 10**8):
        write_pprof(home / name, [(["work"], [time // 10**6, time], {"comm": "app", "pid": pid})],
                    duration=10**9)
    terminal.start("--input", home / "new", "--baseline", home / "old", "--processes")
    terminal.until(r"\+30.0% +20.0% +50.0% .* 9 .*app")
    terminal.press("q")
    terminal.until_exit(0)
