"""The screen answers keys, and can be left, whatever it is working on."""

import os
import random
import re
import signal
import termios

import pytest

from harness import RawTerminal, needs_sampling, wait_until
from harness.fake_recording import Recorded
from harness.terminal import SGR

# It means nothing, but has ktop work out what the keys before it have asked for.
PAUSE = "\033[99~"
UP, DOWN, PAGE_DOWN, ESCAPE = "\033OA", "\033OB", "\033[6~", "\033"


@pytest.fixture
def recording(home):
    """Functions come and go from second to second, so that a cursor can lose its row."""
    chance, recorded = random.Random(0), Recorded()
    for second in range(8):
        recorded.second(second, busy=100, all=400)
        for _ in range(30):
            recorded.sample(chance.randint(1, 50), f"leaf{chance.randrange(40)}",
                            f"step{chance.randrange(3)}", "main", comm=chance.choice("ab"))
    return recorded.write(home / "recording")


def saved_files(home):
    return list(home.glob("ktop-web1-*"))


@pytest.fixture
def saving(terminal, home, recording, hung_disk):
    """A screen that is saving its window, for as long as the file "hang" exists."""
    terminal.start("--input", recording, before=f"export LD_PRELOAD={hung_disk['LD_PRELOAD']}")
    terminal.until("leaf")
    terminal.press("P")
    terminal.until("Save this window")
    terminal.press("Enter")
    terminal.until("working +saving the window")
    wait_until(lambda: saved_files(home), "the file")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_it_can_be_left_while_it_reads(terminal, stalled, stuck_input, key):
    terminal.start("--input", stuck_input, stalled.flag)
    terminal.until("downloading debug information")
    terminal.press(key)
    terminal.until_exit(0)


@needs_sampling
def test_it_can_be_left_before_it_has_a_picture(terminal, stalled, stripped):
    terminal.start("-x", stripped[0], "--probe", "alpha", stalled.flag)
    terminal.until("downloading debug information")
    terminal.press("q")
    terminal.until_exit(0)


def test_keys_are_answered_while_it_works_and_count_afterwards(terminal, home, saving):
    terminal.press("2", "/", "q")
    terminal.until("working on 4 keys")
    assert "Top down" not in terminal.text() and "2" in terminal.pen("Save this window")
    (home / "hang").unlink()
    terminal.until('Nothing matches "q"')
    terminal.until("working", present=False)
    assert saved_files(home)[0].stat().st_size


def test_q_abandons_a_save(terminal, home, saving):
    terminal.press("q")
    terminal.until_exit(0)
    assert "the window is not saved" in terminal.text() and not saved_files(home)


def test_a_save_that_is_typed_ahead_of_q_is_finished(terminal, home, recording):
    terminal.start("--input", recording)
    terminal.until("leaf")
    terminal.press("P", "Enter", "q")
    terminal.until_exit(0)
    assert saved_files(home)


def test_a_signal_ends_it_though_the_terminal_takes_nothing(ktop, recording):
    screen = RawTerminal(ktop, "--input", recording)
    screen.until(b"leaf")
    with open(os.open(f"/proc/{screen.run.pid}/fd/1", os.O_RDWR | os.O_NOCTTY), "wb") as tty:
        termios.tcflow(tty, termios.TCOOFF)
        screen.press("2")
        screen.run.stop(signal.SIGTERM)
        assert termios.tcgetattr(tty)[3] & termios.ICANON


def random_keys(seed):
    chance = random.Random(seed)
    choices = [*"1234[[]](){}z!KUTvv%fstc\r", UP, DOWN, DOWN, DOWN, PAGE_DOWN, ESCAPE,
               ["/", "1", "\r"], ["/", "2", "\x7f", "\r"], ["/", "f", "3", ESCAPE]]
    return [key for choice in chance.choices(choices, k=40)
            for key in (choice if isinstance(choice, list) else [choice])]


def picture_of(terminal):
    """Each line but the hints, and whether it is selected."""
    return [(re.sub(SGR, "", line).rstrip(), "7" in ";".join(re.findall(SGR, line)).split(";"))
            for line in terminal.text("-e").splitlines()[:-1]]


# With the first two, a key hides the row that the cursor is on.
@pytest.mark.parametrize("seed", sorted({6, 14, *range(int(os.environ.get("KTOP_TEST_SEEDS", 0)))}))
def test_keys_typed_ahead_do_what_slow_ones_do(terminal, recording, seed):
    def pictures_after(keys):
        """Of the last view, and of each tab. V has a notice that tells when the keys are done."""
        terminal.start("--input", recording)
        terminal.until(r"leaf(.|\n)*quit")
        terminal.until("reading|summing", present=False)
        for more in keys, "1", "2", "3", "4":
            terminal.press("-l", more + "V")
            terminal.until("Press n for")
            yield picture_of(terminal)
            terminal.press("-l", PAUSE)
            terminal.until("Press n for", present=False)
        terminal.press("q")
        terminal.until_restored()

    # Alone, a bracket after Esc would begin a sequence.
    keys = [key + PAUSE * (key == ESCAPE) for key in random_keys(seed)]
    for ahead, slow in zip(list(pictures_after("".join(keys))),
                           list(pictures_after(PAUSE.join(keys)))):
        assert ahead == slow, keys
