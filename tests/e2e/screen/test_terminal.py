"""What lies below the views: input, colours, locales, sizes, and giving the terminal back."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import RawTerminal, needs_sampling, state_of, wait_until
from harness.processes import thread_files
from harness.sanitizer import not_under

pytestmark = needs_sampling


@pytest.fixture
def still(terminal, workloads):
    """Shows the split workload after its end, when no row can move."""
    def start(*args, **options):
        terminal.start("-e", "cpu-clock:u", *args, "--", workloads.build("split"), 100, **options)
        terminal.until(r"sixty\n.*thirty\n(.|\n)*The command has ended")
    return start


def test_resizing(terminal, watch):
    watch()
    for width, height in (1, 1), (200, 60), (3, 50), (60, 8):
        terminal.resize(width, height)
        if width >= 60:
            terminal.until(rf"\A.{{{width - 1}}}%\n(.*\n){{{height - 2}}}.*q quit\n\Z")
    terminal.until("sixty")


def test_every_view_takes_every_size(ktop, workloads):
    raw = RawTerminal(ktop, "-g", "-e", "cpu-clock:u", "--", workloads.build("chain"), 200)
    raw.until(b"The command has ended")
    sizes = [(width, height) for width in (1, 2, 7, 20, 41, 300) for height in (1, 2, 5, 11)]
    moves = "\033OF\033[5~\033OB\033OH\033[<0;1;1M\033[<32;2;2M\033[<65;300;11M"
    for view in ("1", "1\n", "1a", "1H", "H2e", "3", "4", "v", "1b", "3", "?", "i", "g", "n", "P",
                 "P1/処"):
        raw.press(view)
        for size in sizes:
            raw.resize(*size)
            raw.press(moves)
    raw.press("\nq")
    raw.until(b"\033[?1049l")
    assert raw.run.wait().stderr.count("\n") <= 1  # it names the command's log


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_stray_byte_is_no_key(terminal, watch, locale):
    watch(before=f"export LC_ALL={locale}")
    terminal.press("-H", "e9", "ff", "80", "00", "71")
    terminal.until_exit(0)


@not_under("TSan", because="the runtime has a thread that polls")
def test_when_nothing_changes_nothing_wakes_or_is_written(ktop):
    def activity():
        return [line for status in thread_files(raw.run.pid, "status").values()
                for line in status.splitlines() if "ctxt_switches" in line]

    def at_rest():
        before = activity()
        return not raw.read(1.1) and activity() == before

    raw = RawTerminal(ktop, "-d", 0.1, "true")
    raw.until(b"The command has ended")
    wait_until(at_rest, "ktop to come to rest")


@pytest.mark.parametrize("kind, hot, frame", [
    ("tmux-256color", {"1", "38;5;196"}, r"38;5;16 48;5;2\d\d"),
    ("screen", {"1", "31"}, "30 43"),
    ("tmux-256color NO_COLOR=1", {"1"}, "4"),
    ("vt100", {"1"}, "4")])
def test_colours_fit_the_terminal(terminal, still, kind, hot, frame):
    still("-g", before=f"export TERM={kind}")
    assert terminal.pen(re.search(r"\S+%(?=.*thirty)", terminal.text())[0]) == hot
    assert terminal.pen("sixty") == {"7"}
    terminal.press("3")
    terminal.until("▏sixty")
    assert re.fullmatch(frame, " ".join(sorted(terminal.pen("sixty"))))
    assert terminal.pen("▏all") != terminal.pen("sixty")


def test_direct_colour_gets_no_numbers_of_the_palette(terminal, still, home):
    (home / "direct").write_text(
        "direct,\n\tcolors#0x1000000, RGB,\n" + "".join(
            f"\t{name}=\\E[%?%p1%{{8}}%<%t{digit}%p1%d%e{digit}8;2;0;0;%p1%d%;m,\n"
            for name, digit in (("setaf", 3), ("setab", 4))) + "\tuse=tmux-256color,\n")
    subprocess.run(["tic", "-x", "-o", home, home / "direct"], check=True, capture_output=True)
    still("-g", before=f"export TERMINFO={home} TERM=direct")
    assert terminal.pen(re.search(r"\S+%(?=.*thirty)", terminal.text())[0]) == {"1", "31"}


@pytest.mark.parametrize("kind, selected, normal, title", [
    ("tmux-256color", {"93", "44"}, {"30", "47"}, {"4", "32"}),
    ("screen", {"1", "33", "44"}, {"30", "47"}, {"4", "32"}),
    ("screen NO_COLOR=1", {"7"}, set(), {"4"})])
def test_the_colours_of_perfconfig(ktop, terminal, still, kind, selected, normal, title):
    ktop.config.write_text("[colors]\nselected = yellow, blue\nnormal = black, lightgray\n"
                           "root = green, default\n")
    still(before=f"export TERM={kind}")
    assert terminal.pen("sixty") == selected
    assert terminal.pen("thirty") == normal
    assert terminal.pen("Symbol") == title


def test_an_ascii_locale_gets_ascii_in_every_view(terminal, watch):
    watch("-g", before="export LC_ALL=C")
    for keys, text in [("1", "Symbol"), ("2e", "- main"), ("3", r"\|sixty"), ("4", "sixty"),
                       ("1\n", "Callers"), ("1a", "jne"), ("?", "Help")]:
        terminal.press("-l", keys)
        terminal.until(text)
        assert terminal.text().isascii() and "\\x" not in terminal.text()


def test_wide_and_combining_characters_keep_the_columns(terminal, workloads):
    terminal.start("--", workloads.build("rename"), "処理e\u0301", after="< /dev/null")
    terminal.until("The command has ended")
    wide = terminal.find("after_rename")
    assert "処理e\u0301 " in terminal.text().splitlines()[wide[1]]
    # Two characters take a column more than they count, and the mark takes none.
    assert wide[0] + 2 - 1 == terminal.find("before_rename")[0]


@pytest.mark.parametrize("flags, kind, reports", [
    ((), "tmux-256color", "1 1"), (("--no-mouse",), "tmux-256color", "0 0"), ((), "vt100", "0 0")])
def test_the_mouse_is_asked_for(terminal, watch, flags, kind, reports):
    watch(*flags, before=f"export TERM={kind}")
    assert terminal.ask("#{mouse_button_flag} #{mouse_sgr_flag}") == reports


def test_the_mouse_passes_through_tmux_at_any_column(terminal, still):
    still()
    with terminal.attach(300, 20) as user:
        terminal.until(r"\A.{299}\S$")
        line = terminal.find("thirty")[1] + 1
        user.write(f"\033[<0;280;{line}M\033[<0;280;{line}m".encode())
        wait_until(lambda: "thirty" in terminal.selected(), "the click")
        user.write(f"\033[<64;280;{line}M".encode())
        wait_until(lambda: "sixty" in terminal.selected(), "the wheel")


def test_a_name_cannot_steer_the_terminal(terminal, workloads):
    terminal.start("--", workloads.build("rename"), "処理\033[2J", after="< /dev/null")
    terminal.until(r"処理\\x1b\[2J +rename +after_rename")


@pytest.mark.parametrize("name, status", [
    ("SIGINT", 0), ("SIGTERM", 0), ("SIGHUP", 0), ("SIGQUIT", 0),
    ("SIGABRT", 128 + signal.SIGABRT),
    pytest.param("SIGSEGV", r"\d+", marks=not_under("ASan", "TSan", because="it is reported"))])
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
    assert terminal.ask("#{mouse_button_flag}") == "1"
    terminal.press("Down")
    wait_until(lambda: "thirty" in terminal.selected(), "the cursor to move")
    terminal.press("q")
    terminal.until_exit(0)


def test_ctrl_l_wipes_what_others_wrote(terminal, watch):
    watch()
    Path(terminal.ask("#{pane_tty}")).write_text("\0337\033[15;60Hscribble\0338")
    terminal.until("scribble")
    terminal.press("C-l")
    terminal.until("scribble", present=False)
    terminal.until("sixty")


def test_in_the_background_it_leaves_the_terminal_alone(terminal, watch):
    watch()
    terminal.press("C-z")
    wait_until(lambda: state_of(terminal.pid) == "T", "ktop to stop")
    terminal.press("bg", "Enter")
    wait_until(lambda: state_of(terminal.pid) != "T", "ktop to go on")
    os.kill(terminal.pid, signal.SIGTERM)
    terminal.until_exit(0)


@pytest.mark.parametrize("comes_to_front", [False, True])
def test_a_start_in_the_background_samples_and_can_be_ended(terminal, ktop, comes_to_front):
    """`timeout 5 ktop` in a script starts there too."""
    terminal.press(f"{ktop.path} sh -c 'touch ran; exec sleep 600' & echo $! > pid", "Enter")
    wait_until(lambda: (ktop.home / "ran").exists() and (ktop.home / "pid").exists() and
               (ktop.home / "pid").read_text(), "the command")
    if comes_to_front:
        terminal.press("fg", "Enter")
        terminal.until("q quit")
    os.kill(terminal.pid, signal.SIGTERM)
    wait_until(lambda: state_of(terminal.pid) in (None, "Z"), "ktop to end")
    terminal.until_restored()


def test_it_ends_with_its_terminal_even_without_sighup(ktop, workloads):
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as master, open(theirs, "wb") as slave:
        run = ktop.start("-p", workloads.start("chain").pid, stdin=slave, stdout=slave,
                         env={"TERM": "xterm"}, start_new_session=True)
        shown = b""
        while b"quit" not in shown:
            shown += master.read(4096)
    assert run.wait(None).status == 0


def test_the_demo_has_a_release_to_find(ktop, workloads):
    run = ktop.watch("-p", workloads.start("shop", 1).pid)
    run.until_samples(10, comm="shop", symbol="table_scan")
    run.until_samples(10, comm="shop", symbol="longest_match").stop()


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
