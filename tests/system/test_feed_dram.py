"""DRAM through `nicasim feed`, with an ikernel that makes whatever request a packet asks for."""

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from burglar import OUT_OF_BOUNDS, PLUGIN, WORD, order
from frames import inbound


def answers(result):
    datagrams = [Ether(frame)[UDP] for frame in result.to_host]
    return [bytes(datagram.payload)[:datagram.len - 8] for datagram in datagrams]


@pytest.mark.parametrize("options, size", [
    ((), 2**20), (("--dram", "4096"), 4096), (("--dram", "64k"), 2**16),
    (("--dram", "16MB"), 2**24), (("--dram", "1GiB"), 2**30)])
def test_an_instance_gets_the_memory_asked_for_and_no_more(feed, options, size):
    last = size // WORD - 1
    orders = [order(last), order(last, write=True), order(last), order(last + 1), order(0)]
    result = feed(PLUGIN, *options, "--get", "log_words", net=[inbound(one) for one in orders])
    assert answers(result) == [bytes(WORD), bytes(WORD), orders[1], OUT_OF_BOUNDS, bytes(WORD)]
    assert 2**result.registers["log_words"] == size // WORD
    assert result.stats["fpga"]["slots"]["burglar"]["dram"] == {
        "reads": 3, "writes": 1, "out_of_bounds": 1}


def test_without_memory_every_request_fails(feed):
    assert answers(feed(PLUGIN, "--dram", "0", net=[inbound(order(0))])) == [OUT_OF_BOUNDS]


@pytest.mark.parametrize("size", ["2048", "3MiB", "3MB", "4GiB"])
def test_a_size_that_the_card_cannot_give_is_refused(feed, size):
    result = feed("echo", "--dram", size, status=2)
    assert f"--dram: '{size}' is not 0, or a power of two from 4KiB to 2GiB" in result.stderr


@pytest.mark.parametrize("size", ["", "1TiB", "-4096", "big", "4096iB"])
def test_what_is_no_size_is_refused(feed, size):
    assert f"--dram: '{size}' is not a size" in feed("echo", "--dram", size, status=2).stderr
