"""The screen, as seen through a tmux server of the test's own."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import needs_program, needs_sampling, wait_until

pytestmark = needs_sampling


class Terminal:
    """A pane with sh in it, which unlike bash does not mend the modes that a program left."""

    def __init__(self, ktop, children):
        self._ktop = ktop
        self._socket = ktop.home / "tmux"
        self.server = children.start(["tmux", "-u", "-S", self._socket, "-f", "/dev/null", "-D"],
                                     env={**ktop.env, "PS1": "prompt> ", "SHELL": "/bin/sh"})
        wait_until(self._socket.is_socket, "tmux")
        wait_until(lambda: not self._run("-N", "list-sessions").returncode, "tmux to listen")
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", ktop.home, "exec sh -i")
        self.until(r"\S")
        self._modes = self.modes()

    def _run(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self._socket, *map(str, args)],
                              env=self._ktop.env, capture_output=True, text=True)

    def tmux(self, *args):
        result = self._run(*args)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def ask(self, question):
        return self.tmux("display-message", "-p", question).strip()

    def modes(self):
        stty = subprocess.check_output(["stty", "-g", "-F", self.ask("#{pane_tty}")])
        return stty, self.ask("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def until(self, pattern, present=True):
        try:
            wait_until(lambda: bool(re.search(pattern, self.text(), re.M)) == present, pattern)
        except AssertionError as error:
            pytest.fail(f"{error} in\n{self.text()}")

    def selected(self):
        reversed_line = re.search(r"\033\[(\d+;)*7m.*", self.text("-e"))
        return reversed_line[0] if reversed_line else ""

    def start(self, *args, before="", after=""):
        command = shlex.join(map(str, [self._ktop.path, *args]))
        (self._ktop.home / "run").write_text(
            f"ulimit -c 0; echo $$ > pid; {before}\nexec {command} {after}\n")
        self.press("sh run", "Enter")

    @property
    def pid(self):
        return int((self._ktop.home / "pid").read_text())

    def until_restored(self):
        wait_until(lambda: self.modes() == self._modes, "the terminal to be restored")

    def until_exit(self, status):
        pid_file = self._ktop.home / "pid"
        wait_until(lambda: pid_file.exists() and pid_file.read_text(), "ktop to start")
        wait_until(lambda: state_of(self.pid) is None, "ktop to end")
        self.until_restored()
        self.press("echo status $?", "Enter")
        self.until(rf"status {status}$")


def state_of(pid):
    """None for a process that has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state == "Z" else state


@pytest.fixture
def terminal(ktop, children):
    needs_program("tmux")
    return Terminal(ktop, children)


@pytest.fixture
def watch(terminal, workloads):
    """Shows the split workload, and returns it once its three functions are in order."""
    def start(*args, **options):
        workload = workloads.start("split")
        terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workload.pid, *args, **options)
        terminal.until(r"sixty\n.*thirty\n.*ten$")
        return workload
    return start


def test_the_table_is_live(terminal, watch):
    watch()
    terminal.until(r"cpu-clock \d+ Hz .* busy \d+% of \d+ CPUs? +lost 0.* ktop [\d.]+%")
    terminal.until(r"Self▾ +CPU +Command +Object +Symbol")
    terminal.until(r"^ *(5[5-9]|6[0-4])\.\d% +[\d.]+% +split +split +sixty$")
    terminal.press("q")
    terminal.until_exit(0)


def test_the_cursor_keeps_its_row_through_a_new_order(terminal, watch):
    watch()
    terminal.press("Down", "Left")
    terminal.until("Symbol▴")
    terminal.until(r"sixty\n(.*\n)*.* ten\n(.*\n)*.*thirty$")
    assert "thirty" in terminal.selected()


def test_what_is_missing(terminal, workloads):
    workload = workloads.start(workloads.build("chain", ("-s",)))
    terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workload.pid)
    terminal.until(r"^\d+% of samples have no name: chain is stripped\. Press i\.$")
    terminal.press("i")
    terminal.until(r"What is missing(.*\n)*.*--debuginfod")
    terminal.press("Escape")
    terminal.until(r"chain\+0x")


def test_filter(terminal, watch):
    watch()
    terminal.press("/", "THIRTY")
    terminal.until("sixty", present=False)
    assert "thirty" in terminal.selected()
    terminal.press("処")
    terminal.until('Nothing matches "THIRTY処"')
    terminal.press("BSpace")
    terminal.until("thirty")
    terminal.press("Escape")
    terminal.until("sixty")


def test_callers_and_callees(terminal, workloads):
    terminal.start("-g", "-d", 0.2, "-p", workloads.start("chain").pid)
    terminal.until(r"Symbol\n.* inner$")
    terminal.press("Enter")
    terminal.until(r"Callers\n.*middle ← outer ← main")
    terminal.press("Enter")
    terminal.until(r"Callers\n.*outer ← main.*\n\n Callees\n.*100\.0% +chain +inner")
    terminal.press("Escape")
    terminal.until("Self▾ +Total")


def test_a_frozen_table_stands_while_the_session_goes_on(terminal, watch):
    workload = watch()
    terminal.press("f")
    terminal.until("frozen")
    rows = terminal.text().splitlines()[3:6]
    workload.process.kill()
    terminal.until("The target has ended")
    assert terminal.text().splitlines()[3:6] == rows


def test_hiding_user_code(terminal, watch):
    watch()
    terminal.press("U")
    terminal.until("user hidden")
    terminal.until("sixty", present=False)
    terminal.press("U")
    terminal.until("sixty")


def test_help(terminal, watch):
    watch()
    terminal.press("?", "End")
    terminal.until("K +Hide or show kernel code")
    terminal.press("Escape")
    terminal.until("sixty")


def test_resizing(terminal, watch):
    watch()
    for width, height in (1, 1), (200, 60), (3, 50), (60, 8):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        if width >= 60:
            terminal.until(rf"\A.{{{width - 1}}}%\n(.*\n){{{height - 2}}}.*q quit\n\Z")
    terminal.until("sixty")


def test_colours(terminal, watch):
    watch()
    assert "\033[31m" in terminal.text("-e")


def test_an_ascii_locale_without_colour(terminal, watch):
    watch(before="export LC_ALL=C NO_COLOR=1")
    assert terminal.text().isascii()
    assert not re.search(r"\033\[3[0-8]", terminal.text("-e"))
    assert "sixty" in terminal.selected()


def test_a_name_cannot_steer_the_terminal(terminal, workloads):
    terminal.start("--", workloads.build("rename"), "処理\033[2J", after="< /dev/null")
    terminal.until(r"処理\\x1b\[2J +rename +after_rename")


@pytest.mark.parametrize("name, status", [
    ("SIGINT", 0), ("SIGTERM", 0), ("SIGHUP", 0), ("SIGQUIT", 0),
    ("SIGABRT", 128 + signal.SIGABRT), ("SIGSEGV", r"\d+")])
def test_a_signal_restores_the_terminal(terminal, watch, name, status):
    watch()
    os.kill(terminal.pid, getattr(signal, name))
    terminal.until_exit(status)


def test_duration_ends_the_screen(terminal, workloads):
    terminal.start("--duration", 0.3, "-p", workloads.start("chain").pid)
    terminal.until_exit(0)


def test_ctrl_z_and_fg(terminal, watch):
    watch()
    terminal.press("C-z")
    wait_until(lambda: state_of(terminal.pid) == "T", "ktop to stop")
    terminal.until_restored()
    terminal.press("fg", "Enter")
    terminal.until("sixty")
    terminal.press("Down")
    wait_until(lambda: "thirty" in terminal.selected(), "the cursor to move")
    terminal.press("q")
    terminal.until_exit(0)


def test_in_the_background_it_leaves_the_terminal_alone(terminal, watch):
    watch()
    terminal.press("C-z")
    wait_until(lambda: state_of(terminal.pid) == "T", "ktop to stop")
    terminal.press("bg", "Enter")
    wait_until(lambda: state_of(terminal.pid) != "T", "ktop to go on")
    os.kill(terminal.pid, signal.SIGTERM)
    terminal.until_exit(0)


def test_it_ends_with_its_terminal_even_without_sighup(ktop, workloads):
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as master, open(theirs, "wb") as slave:
        run = ktop.start("-p", workloads.start("chain").pid, stdin=slave, stdout=slave,
                         env={"TERM": "xterm"}, start_new_session=True)
        shown = b""
        while b"quit" not in shown:
            shown += master.read(4096)
    assert run.wait(None).status == 0


def test_the_screen_outlives_a_command(terminal, workloads):
    terminal.start("sh", "-c", f"{workloads.build('chain')} 200; exit 7")
    terminal.until("The command has ended")
    terminal.until("inner")
    assert "ready" not in terminal.text()
    log = re.search(r"output is in\s(\S+)", terminal.text())[1]
    assert Path(log).read_text() == "ready\n"
    terminal.press("q")
    terminal.until_exit(7)


def test_keys_work_when_standard_input_is_elsewhere(terminal, watch):
    watch(after="< /dev/null")
    terminal.press("q")
    terminal.until_exit(0)


@pytest.mark.parametrize("name", ["no-such-terminal", "dumb"])
def test_an_unusable_terminal_starts_no_command(terminal, home, name):
    terminal.start("touch", "started", before=f"export TERM={name}")
    terminal.until_exit(1)
    assert re.search(f"TERM={name}.*--batch", terminal.text("-J"))
    assert not (home / "started").exists()


def test_past_its_capacity_it_counts_losses_and_answers_keys(terminal, workloads):
    terminal.start("-p", workloads.start("split").pid, "-F", 20000, "--call-graph=dwarf,65528",
                   "-m", "128K")
    terminal.until(r"lost [1-9]")
    terminal.press("?")
    terminal.until("Move up a line")
    terminal.press("q")
    terminal.until_exit(0)


def test_a_recording(terminal, workloads, ktop, home):
    needs_program("perf")
    subprocess.run(["perf", "record", "-q", "-g", "-e", "cpu-clock:u", workloads.build("split"),
                    "400"], env=ktop.env, cwd=home, check=True, stdout=subprocess.DEVNULL)
    terminal.start("--input", "perf.data", "--duration", 0.3)
    terminal.until(r"recorded, 0\.3 s(.|\n)*Total(.|\n)*sixty")
    terminal.press("Enter")
    terminal.until(r"Callers\n.*main")
    assert "busy" not in terminal.text()


def test_a_burst_is_found_after_its_process_has_gone(terminal, workloads):
    programs = workloads.build("split"), workloads.build("chain")
    script = 'sleep 1.2; "$0" 300; sleep 2; "$1" 30; sleep 2.2'
    terminal.start("--window", 2, "--", "sh", "-c", script, *programs)
    terminal.until("The command has ended")
    assert "sixty" not in terminal.text()
    assert re.search("▁.*[▂-█].*▁$", terminal.text().splitlines()[1])
    terminal.press("!")
    terminal.until(r"up to [\d:]+ +frozen(.|\n)*sixty")
    assert "inner" not in terminal.text()
    terminal.press("l", ")", ")", ")")
    terminal.until(r"ended, \d(.|\n)*sixty(.|\n)*inner")
    terminal.press("{")
    terminal.until(r"frozen, 0\.2 s")
    terminal.press("}", "}", "}", "z")
    terminal.until(r"ended, [01]\.\d s")


def test_zooming_in_and_out(terminal, workloads):
    split, chain = workloads.start("split"), workloads.start("chain")
    terminal.start("-p", f"{split.pid},{chain.pid}")
    terminal.until("sixty")
    terminal.until("inner")
    terminal.press("/", "sixty", "Enter", "t", "d", "Escape")
    terminal.until(r"› split › split(.|\n)*thirty")
    assert "inner" not in terminal.text() and "[kernel]" not in terminal.text()
    terminal.press("Escape")
    terminal.until("› split › split", present=False)
    assert "inner" not in terminal.text()
    terminal.press("Escape")
    terminal.until("inner")


def test_a_baseline_shows_what_rose_and_what_vanished(terminal, workloads):
    programs = workloads.build("split"), workloads.build("chain")
    script = '"$0" 500; sleep 3.2; "$1" 100'
    terminal.start("--window", 2, "--", "sh", "-c", script, *programs)
    terminal.until("The command has ended")
    terminal.press("!", "b")
    terminal.until(r"against [\d:]+.*ended(.|\n)*Change▾.*\n *-\d+\.\d% +0\.0% .*sixty")
    terminal.until(r"^ *\+\d+\.\d% .*inner")
    terminal.press("b")
    terminal.until("sixty", present=False)


@pytest.fixture
def ended_chain(terminal, workloads):
    terminal.start("-g", "-e", "cpu-clock:u", "--", workloads.build("chain"), 300)
    terminal.until("The command has ended")
    terminal.until("inner")


def test_the_call_tree(terminal, ended_chain):
    terminal.press("2")
    terminal.until(r"100\.0% +\+ chain$")
    terminal.press("e")
    terminal.until(r"- main  chain\n.* - outer  chain\n.* - middle  chain\n.*% .*% .* inner  chain")
    assert "inner" in terminal.selected()
    terminal.press("Left", "Left")
    terminal.until(r"\+ middle")
    assert "inner" not in terminal.text()
    terminal.press("v", "e")
    terminal.until(r"Bottom up.*\n.*- inner  chain\n.*- middle  chain\n.*- outer")


def test_the_flame_graph(terminal, ended_chain):
    terminal.press("3")
    terminal.until(r"^▏all\n▏chain(.|\n)*▏main.*\n.*▏outer.*\n.*▏middle.*\n.*▏inner")
    terminal.press("/", "MIDD", "Enter")
    terminal.until(r"/MIDD matches (9\d|100)\.\d%")
    terminal.press("Escape")
    terminal.until("matches", present=False)
    terminal.press("PageDown", "Up", "Up", "Enter")
    terminal.until("▏all", present=False)
    terminal.until("▏inner")
    for width, height in (1, 1), (3, 2), (200, 60):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.press("2", "3", "End", "Home")
    terminal.press("Escape")
    terminal.until("▏all")


def test_views_of_stacks_say_how_to_get_them(terminal, watch):
    watch()
    for view, title in ("2", "Call tree"), ("3", "Flame graph"):
        terminal.press("1", view, "Enter", "Down", "e", "Left")
        terminal.until(rf"^{title}(.|\n)*start ktop with -g")
