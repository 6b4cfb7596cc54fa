"""Fixtures of the tests against a real RoCE v2 peer. All of them share one boot of the guest."""

import contextlib

import pytest

from bench import Bench
from guest import Guest
from inline_card import InlineCard
from launcher import Nicasim
from support import program


@pytest.fixture(scope="session")
def bench():
    with contextlib.closing(Bench()) as made:
        yield made


@pytest.fixture(scope="session")
def booted_guest(bench, tmp_path_factory):
    with contextlib.closing(Guest(bench, tmp_path_factory.getbasetemp())) as guest:
        guest.bring_up()
        yield guest


@pytest.fixture
def guest(booted_guest):
    """`guest.run("ibv_devinfo")`. It shares tmp_path, and its jobs end with the test."""
    yield booted_guest
    booted_guest.stop_jobs()


@pytest.fixture
def nicasim(bench, tmp_path_factory):
    """As in the system tests, but on the bench, where `guest.CABLE` leads to the guest."""
    command = Nicasim([*bench.enter, program("nicasim")], tmp_path_factory.mktemp("tmpdir"))
    yield command
    command.assert_clean()


@pytest.fixture
def inline_card(nicasim, bench, guest, tmp_path):
    """Puts the RTL in front of the guest. `inline_card.start_manager()` makes it usable."""
    with contextlib.closing(InlineCard(nicasim, bench, guest, tmp_path)) as card:
        yield card
