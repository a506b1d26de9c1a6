"""The frames of scripts in a recording, whose every figure is known."""

import re

import pytest

from harness.fake_recording import Code, Recorded
from harness.pprof import Pprof


def script(name, file, line):
    return Code(((name, str(file), line),), "[python]", (("managed", 1),))


MAIN = script("main", "/srv/app.py", 3)


@pytest.fixture
def late_namesake(ktop):
    """A second parse() turns up at the very end, after a long report has summed up the first."""
    recorded = Recorded()
    for second in range(1500):
        recorded.second(second, busy=100, all=400)
        for line in range(1, 11):
            recorded.sample(1, script("parse", "/srv/a/util.py", line), MAIN)
    recorded.second(1500, busy=100, all=400).sample(50, script("parse", "/srv/b/util.py", 7), MAIN)
    return "--input", recorded.write(ktop.home / "night"), "--history", "1M"


def test_namesakes_stay_apart_in_a_report_that_is_summed_in_pieces(ktop, late_namesake):
    expected = {"parse (a/util.py)": 15000, "parse (b/util.py)": 50}
    rows = ktop.profile(*late_namesake, "--no-children").rows(dso="[python]")
    assert {row["symbol"]: row["samples"] for row in rows} == expected
    assert {stack.frames: stack.count for stack in ktop.stacks(*late_namesake)} == \
        {("main", name): count for name, count in expected.items()}
    assert set(re.findall("parse.*", ktop.report(*late_namesake, "-g"))) == set(expected)


def test_pprof_has_bare_names_with_files_and_lines(ktop, late_namesake):
    ktop.run(*late_namesake, "-o", "out.pb.gz")
    leaves = {sample.frames[0][:3] for sample in Pprof.read(ktop.home / "out.pb.gz").samples}
    assert leaves == {("parse", "/srv/b/util.py", 7),
                      *(("parse", "/srv/a/util.py", line) for line in range(1, 11))}
    for wanted, count in ("parse", 15050), ("parse (b/util.py)", 50):
        assert ktop.profile("--input", "out.pb.gz", "--symbols", wanted).samples() == count


def test_a_namesake_with_no_file_is_taken_for_neither(ktop):
    recorded = Recorded().second(0, busy=100, all=400)
    recorded.sample(5, script("parse", "a.py", 1), MAIN).sample(3, script("parse", "b.py", 1), MAIN)
    recorded.sample(2, script("parse", "", 0), script("evaluate", "c.py", 1))
    report = ktop.report("--input", recorded.write(ktop.home / "night"), "-g")
    assert re.findall(r"(parse.*)\n +[\d.]+% +<- (\w+)", report) == \
        [("parse (a.py)", "main"), ("parse (b.py)", "main"), ("parse", "evaluate")]


def test_a_baseline_matches_a_script_that_has_moved(ktop):
    for release, count in (1, 20), (2, 60):
        Recorded().seconds(0, 5, count, script("parse", f"/srv/{release}/app.py", release)) \
            .write(ktop.home / str(release))
    row, = ktop.profile("--input", "2", "--baseline", "1").rows()
    assert (row["symbol"], row["before"], row["now"]) == ("parse", 20, 60)


@pytest.mark.parametrize("mode, lines, note", [
    (0o644, r" 2: +sub total {\n *100.00% +3: +add\(\);\n +4: +done\(\);\n +5: +}\n\n",
     "may not be what ran"),
    (0o000, r"cart.pl\n *100.00% +3:\n\n", "not shown"),
], ids=["public", "private"])
def test_annotation_has_the_lines_and_only_public_text(ktop, terminal, mode, lines, note):
    file = ktop.home / "cart.pl"
    file.write_text("use strict;\nsub total {\n    add();\n    done();\n}\ntotal();\n")
    file.chmod(mode)
    path = Recorded().seconds(0, 1, 9, script("total", file, 3)).write(ktop.home / "night")
    terminal.start("--input", path)
    terminal.until(r"\[python\] +total$")
    terminal.press("a")
    terminal.until(lines)
    terminal.until(note.replace(" ", r"\s+"))
