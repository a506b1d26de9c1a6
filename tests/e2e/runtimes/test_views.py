"""Each view and format, on the frames of a running script."""

import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness import ROOT, needs_root, needs_sampling, parse_json, wait_until
from harness.interpreters import Interpreter

pytestmark = [needs_sampling, needs_root]

CART = ROOT / "tests/workloads/python/cart.py"
LINES = CART.read_text().splitlines()
FIRST, HOT, LAST, RULE = (
    next(number for number, line in enumerate(LINES, 1) if text in line)
    for text in ("@functools", "# hot", "return result", "rules = "))
LAMBDAS = {f"main.<locals>.<lambda> (cart.py:{line})": line for line in (RULE, RULE + 1)}


@pytest.fixture
def script(home):
    """A copy that its test may change."""
    return Path(shutil.copy(CART, home))


@pytest.fixture
def start(workloads, script):
    return lambda path=script, **options: \
        workloads.start(Interpreter("python", "debian").path, path, **options)


def annotate(ktop, workload):
    """The part of the first report that has samples on the hot line."""
    def found():
        return [part for report in parse_json(run.stdout) for part in report["annotation"]["parts"]
                if any(line["line"] == HOT and line["samples"] for line in part["lines"])]

    run = ktop.watch("-p", workload.pid, "--sym-annotate", "Cart.total")
    run.until(found, "samples on the hot line").stop()
    return found()[0]


def metrics(address):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(address + "metrics") as reply:
        return reply.read().decode()


def text_of(part):
    return [line["source"] for line in part["lines"] if "source" in line]


def test_reports_metrics_and_a_replay_agree_on_the_names(ktop, start):
    run = ktop.watch("-g", "-p", start().pid, "--sort", "dso,symbol,srcline", "--record", "night",
                     "--listen", 0)
    for name, line in LAMBDAS.items():
        run.until_samples(10, symbol=name, srcline=f"cart.py:{line}")
    address = re.search(r"listening on (\S+)", run.stderr)[1]
    run.until(lambda: '{dso="[python]",symbol="Cart.total"}' in metrics(address), "a series")
    live = run.stop().profile
    assert "debug symbols of the package that has /usr/bin/python" not in run.stderr

    replay = ktop.profile("--input", "night", "--sort", "dso,symbol,srcline", "--no-children")
    hot = {"dso": "[python]", "symbol": "Cart.total", "srcline": f"cart.py:{HOT}"}
    assert replay.samples(**hot) == live.samples(**hot) > live.samples(symbol="Cart.total") / 2
    assert set(LAMBDAS) < replay.values("symbol")
    assert ktop.stacks("--input", "night").ending_in("<module>", "main", "Cart.total")
    assert '["Cart.total","[python]","python"]' in ktop.report("--input", "night", "--format=html")


def test_the_screen_opens_the_source_at_the_hot_line(terminal, start):
    terminal.start("-d", 0.2, "-p", start().pid)
    terminal.until(r"Symbol\n.*\[python\] +Cart.total$")
    terminal.press("a")
    terminal.until(rf"Source .*\n.*cart.py\n +{FIRST}: +@functools(.*\n)+ +{LAST}: +return result$")
    wait_until(lambda: "result +=" in terminal.selected(), "the cursor on the hot line")
    assert "unused" not in terminal.text()


@pytest.mark.parametrize("key, content", [("c", r"Callers\n.*% +\[python\] +main"),
                                          ("a", r"\d\.\d+.* for _ in range")])
def test_an_open_view_follows_its_function_s_qualifier(terminal, start, key, content):
    workload = start(ROOT / "tests/workloads/python/namesakes.py")
    terminal.start("-g", "--no-children", "-d", 0.1, "-p", workload.pid)
    terminal.until(r"Symbol\n.*\[python\] +work$")
    terminal.press(key)
    terminal.until(content)
    workload.go()
    terminal.until(rf"work \(namesakes.py\)(.*\n)+.*{content}")


def test_a_container_s_script_is_read_in_its_root_and_folder(ktop, start, home):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs namespaces")
    (home / "app").mkdir()
    (home / "app/cart.py").write_text("the host's\n" * len(LINES))
    (home / "image").mkdir()
    shutil.copy(CART, home / "image")
    inside = f'mount --bind {home}/image {home}/app; cd {home}/app; exec "$@"'
    relative = "-cexec(compile(open('cart.py').read(), 'cart.py', 'exec'))"
    part = annotate(ktop, start(relative, under=["unshare", "--mount", "sh", "-ec", inside, "sh"]))
    assert (part["file"], text_of(part), part["notes"]) == ("cart.py", LINES[FIRST - 1:LAST], [])


def test_a_script_is_shown_only_while_its_user_may_read_it(ktop, start, script, stranger):
    script.chmod(0o600)
    os.chown(script, stranger.pw_uid, stranger.pw_gid)
    workload = start(user=stranger)
    assert text_of(annotate(ktop, workload)) == LINES[FIRST - 1:LAST]
    os.chown(script, 0, 0)
    part = annotate(ktop, workload)
    assert not text_of(part) and "may not read it" in part["notes"][0]


def test_a_changed_script_is_marked_or_withheld(ktop, start, script):
    workload = start()
    assert annotate(ktop, workload)["notes"] == []
    script.write_text(script.read_text() + "# more\n")
    part = annotate(ktop, workload)
    assert text_of(part) and "changed since the program started" in part["notes"][0]
    script.write_text("# more\n" * 3 + script.read_text())
    part = annotate(ktop, workload)
    assert not text_of(part) and "does not have this function" in part["notes"][0]


def test_a_template_is_not_shown_for_the_code_made_from_it(ktop, start, home):
    template = home / "cart.html"
    template.write_text("<p>\n" * len(LINES))
    workload = start(f"-cexec(compile(open('{CART}').read(), '{template}', 'exec'))")
    part = annotate(ktop, workload)
    assert not text_of(part) and "does not have this function" in part["notes"][0]


def test_without_the_right_to_load_bpf_one_line_says_so(ktop, start):
    run = ktop.watch("-p", start().pid, under=["setpriv", "--bounding-set=-bpf,-sys_admin"])
    run.until(lambda: "CAP_BPF" in run.stderr, "the advice").stop()
    assert run.stderr.count("show an interpreter, not its script") == 1
    assert "debug symbols" not in run.stderr
    assert not run.profile.rows(dso="[python]")
