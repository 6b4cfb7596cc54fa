"""The progress line, on a pseudo-terminal whose screen the emulator pyte keeps."""

import fcntl
import os
import re
import select
import signal
import struct
import termios

import pyte
import pytest

from frames import inbound, pcap
from launcher import PATIENCE, ping

ROWS, COLUMNS = 8, 72
PROGRESS = re.compile(r"nicasim: [\d.]+\w+ simulated in \d+:\d\d, [\d.]+[kM]? cycles/s")


class Screen(pyte.HistoryScreen):
    def set_margins(self, top=0, bottom=0):
        """pyte 0.8.0 keeps a margin that is left out, where a terminal takes the screen's edge."""
        super().set_margins(top or 1, bottom or self.lines)


class Terminal:
    def __init__(self):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.screen = Screen(COLUMNS, ROWS, history=1000)
        self.stream = pyte.ByteStream(self.screen)

    def start(self, nicasim, *arguments, **options):
        settings = dict(stdin=self.slave, stdout=self.slave, stderr=self.slave,
                        env={"TERM": "xterm"})
        return nicasim.start(*arguments, **{**settings, **options})

    def watch_until(self, condition):
        while not condition():
            assert select.select([self.master], [], [], PATIENCE)[0], self.screen.display
            self.stream.feed(os.read(self.master, 4096))

    def catch_up(self):
        os.write(self.slave, b"<end>")
        self.watch_until(lambda: "<end>" in self.text())

    def text(self):
        """All that has scrolled away or is on the screen."""
        gone = ["".join(row[x].data for x in range(COLUMNS)) for row in self.screen.history.top]
        return "\n".join(row.rstrip() for row in (*gone, *self.screen.display)).rstrip()

    def shows_progress(self):
        return PROGRESS.fullmatch(self.screen.display[-1].rstrip())

    def is_restored(self):
        return self.screen.margins == (0, ROWS - 1) and not PROGRESS.search(self.text())


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    os.close(made.master)
    os.close(made.slave)


def numbers(first, last):
    return "".join(f"{number}\n" for number in range(first, last + 1))


def test_it_leaves_the_commands_output_alone_and_yields_to_a_full_screen_program(nicasim, terminal):
    script = """stty -echo; seq 20; printf 'half a '; read _; echo line; seq 21 40; read _
                stty -icanon; read _; stty icanon; read _"""
    run = terminal.start(nicasim, "run", "--on", "h0", f"{ping('h1')} >/dev/null; {script}")
    terminal.watch_until(lambda: "half a" in terminal.text() and terminal.shows_progress())
    os.write(terminal.master, b"\n")
    terminal.watch_until(lambda: "\n40\n" in terminal.text())
    assert terminal.shows_progress()
    for expected in (terminal.is_restored, terminal.shows_progress):
        os.write(terminal.master, b"\n")
        terminal.watch_until(expected)
    os.write(terminal.master, b"\n")
    assert run.wait(PATIENCE) == 0
    terminal.catch_up()
    assert terminal.is_restored()
    assert terminal.text() == numbers(1, 20) + "half a line\n" + numbers(21, 40) + "<end>"


def test_feed_shows_it_and_takes_it_away_when_suspended_or_interrupted(nicasim, terminal, tmp_path):
    (tmp_path / "in.pcap").write_bytes(pcap([(0, inbound())]))
    feed = terminal.start(nicasim, "feed", "--ikernel", "echo", "--net-in", tmp_path / "in.pcap",
                          "--repeat", 10**9, "--stall", 0.999, "--out", tmp_path)
    terminal.watch_until(terminal.shows_progress)
    assert not terminal.shows_progress()[0].endswith(" 0 cycles/s")
    feed.send_signal(signal.SIGTSTP)
    os.waitpid(feed.pid, os.WUNTRACED)
    terminal.watch_until(terminal.is_restored)
    feed.send_signal(signal.SIGCONT)
    terminal.watch_until(terminal.shows_progress)
    feed.send_signal(signal.SIGINT)
    assert feed.wait(PATIENCE) == 128 + signal.SIGINT
    terminal.catch_up()
    assert terminal.is_restored() and terminal.text().startswith("nicasim: interrupted; frames in")


def test_it_is_absent_from_pipes_and_dumb_terminals_and_when_turned_off(nicasim, terminal):
    long_run = "run", "--on", "h0", "sleep 3"
    piped = nicasim.start(*long_run, stdout=terminal.slave, env={"TERM": "xterm"})
    others = [terminal.start(nicasim, *long_run, env=env)
              for env in ({"TERM": "dumb"}, {"TERM": "xterm", "NICASIM_PROGRESS": "0"})]
    assert piped.communicate(timeout=PATIENCE)[1] == ""
    assert [run.wait(PATIENCE) for run in (piped, *others)] == [0, 0, 0]
    assert not select.select([terminal.master], [], [], 0)[0]
