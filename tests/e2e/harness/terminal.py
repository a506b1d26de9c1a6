"""A terminal to run the screen in: a tmux server of the test's own."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from .processes import PATIENCE, wait_until

SGR = r"\033\[([\d;]*)m"


class Terminal:
    """A pane with sh in it, which unlike bash does not mend the modes that a program left."""

    def __init__(self, ktop, children):
        self._ktop = ktop
        self._children = children
        self._socket = ktop.home / "tmux"
        self.server = children.start(["tmux", "-u", "-S", self._socket, "-f", "/dev/null", "-D"],
                                     env={**ktop.env, "PS1": "prompt> ", "SHELL": "/bin/sh"})
        wait_until(self._socket.is_socket, "tmux")
        wait_until(lambda: not self._run("-N", "list-sessions").returncode, "tmux to listen")
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", ktop.home, "exec sh -i")
        self.until(r"\S")
        self._modes = self.modes()
        self._shell = self.ask("#{pane_pid}")

    def _run(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self._socket, *map(str, args)],
                              env=self._ktop.env, capture_output=True, text=True)

    def tmux(self, *args):
        result = self._run(*args)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def end_job(self):
        """Before the terminal goes: on a hang-up, LeakSanitizer can spin for ever."""
        with contextlib.suppress(OSError):
            job = int(Path(f"/proc/{self._shell}/stat").read_text().rsplit(")", 1)[1].split()[5])
            if job > 1 and job != int(self._shell):
                for number in [signal.SIGTERM] + [0] * 200 + [signal.SIGKILL]:
                    os.killpg(job, number)
                    time.sleep(0.01)

    def attach(self, width, height):
        """Opens the session in an xterm, and returns the end where its user would sit."""
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, (height, width))
        self._children.start(["tmux", "-u", "-S", self._socket, "attach"], stdin=theirs,
                             stdout=theirs, env={**self._ktop.env, "TERM": "xterm"})
        os.close(theirs)
        wait_until(lambda: self.ask("#{pane_width}") == str(width), "tmux to attach")
        return open(ours, "r+b", buffering=0)

    def ask(self, question):
        return self.tmux("display-message", "-p", question).strip()

    def modes(self):
        stty = subprocess.check_output(["stty", "-g", "-F", self.ask("#{pane_tty}")])
        return stty, self.ask("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} "
                              "#{mouse_any_flag} #{mouse_sgr_flag}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def mouse(self, *reports):
        """Each is (button, x, y, final), with cells counted from 0."""
        self.press("-l", "".join(f"\033[<{button};{x + 1};{y + 1}{final}"
                                 for button, x, y, final in reports))

    def click(self, x, y, times=1):
        self.mouse(*[(0, x, y, "M"), (0, x, y, "m")] * times)

    def drag(self, start, end):
        self.mouse((0, *start, "M"), (32, *end, "M"), (0, *end, "m"))

    def wheel(self, x, y, steps):
        """Down, or up if `steps` is negative."""
        self.mouse(*[(64 + (steps > 0), x, y, "M")] * abs(steps))

    def find(self, text):
        """The cell where it first stands, on a line without wide characters."""
        self.until(re.escape(text))
        return next((line.index(text), y) for y, line in enumerate(self.text().splitlines())
                    if text in line)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def until(self, pattern, present=True):
        try:
            wait_until(lambda: bool(re.search(pattern, self.text(), re.M)) == present, pattern)
        except AssertionError as error:
            pytest.fail(f"{error} in\n{self.text()}")

    def pen(self, text):
        """The parameters that set the attributes and colours where the text first stands."""
        x, y = self.find(text)
        line = self.text("-e", "-S", y, "-E", y)
        before = re.match(rf"(?:(?:{SGR})*[^\033]){{{x + 1}}}", line)[0]
        pen = {}
        for code in re.findall(r"[34]8;5;\d+|\d+", ";".join(re.findall(SGR, before))):
            # A colour replaces another of its kind; attributes add up.
            kind = code if len(code) == 1 else "foreground" if code[0] in "39" else "background"
            pen = {} if code == "0" else {**pen, kind: code}
        return set(pen.values()) - {"39", "49"}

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


class RawTerminal:
    """A bare xterm, to count what ktop writes and to change size faster than tmux lets one."""

    CLEAR = b"\033[H\033[2J"

    def __init__(self, ktop, *args, **options):
        ours, theirs = os.openpty()
        self._end = open(ours, "r+b", buffering=0)
        termios.tcsetwinsize(self._end, (24, 80))
        self.run = ktop.start(*args, stdin=theirs, stdout=theirs, env={"TERM": "xterm-256color"},
                              under=["setsid", "--ctty"], **options)
        os.close(theirs)

    def read(self, timeout):
        try:
            return self._end.read(65536) if select.select([self._end], [], [], timeout)[0] else b""
        except OSError:
            pytest.fail(f"exit status {self.run.wait(None).status}: {self.run.stderr}")

    def until(self, wanted):
        seen = b""
        while wanted not in seen:
            more = self.read(PATIENCE)
            assert more, f"gave up waiting for {wanted}"
            seen += more

    def press(self, keys):
        self._end.write(keys.encode())

    def hang_up(self):
        self._end.close()

    def resize(self, width, height):
        """Returns once ktop has drawn at that size."""
        termios.tcsetwinsize(self._end, (height, width))
        self.until(self.CLEAR)


def state_of(pid):
    """None for a process that has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state == "Z" else state
