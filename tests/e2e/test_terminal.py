"""What lies below the views: input, colours, locales, sizes, and giving the terminal back."""

import os
import re
import signal

import pytest

from harness import needs_sampling, state_of, wait_until

pytestmark = needs_sampling


def test_resizing(terminal, watch):
    watch()
    for width, height in (1, 1), (200, 60), (3, 50), (60, 8):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        if width >= 60:
            terminal.until(rf"\A.{{{width - 1}}}%\n(.*\n){{{height - 2}}}.*q quit\n\Z")
    terminal.until("sixty")


def test_colours(terminal, watch):
    watch(before="export TERM=screen")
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
