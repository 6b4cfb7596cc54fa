"""Tenants of one card, through the manager, beside an ikernel that is written to rob them."""

import errno

import pytest

import burglar
import coap
import nica_protocol as nica
import vm_protocol as vm
from burglar import OUT_OF_BOUNDS, WORD, order
from launcher import PATIENCE
from nica_protocol import THRESHOLD, refusal
from support import program

H0, GUEST, GUEST_MAC = "192.0.2.1", "192.0.2.50", "02:00:00:00:00:50"
BURGLAR = burglar.UUID.bytes
COAP = coap.UUID.bytes
INSTANCES = 64


@pytest.fixture
def testbed(up):
    return up("--ikernel", burglar.PLUGIN, "--ikernel", "threshold", "--ikernel", "coap")


@pytest.fixture
def sender(h1):
    return h1.socket()


class Burglar:
    """An instance in the first slot, where its id is its number."""

    def __init__(self, h0, sender, log_dram_size):
        self.client, self.socket, self.sender = h0.client(), h0.bound(), sender
        self.id = self.client.create(BURGLAR, log_dram_size=log_dram_size)
        self.client.attach(self.id, self.socket)

    def give(self, address, **fields):
        payload = order(address, **{"owner": self.id, **fields})
        self.sender.sendto(payload, (H0, self.socket.getsockname()[1]))
        return payload

    def read(self, address, **fields):
        self.give(address, **fields)
        return self.socket.recv(WORD)

    def write(self, address):
        stored = self.give(address, write=True)
        assert self.socket.recv(WORD) == bytes(WORD)
        return stored


def test_memory_is_bounded_while_owned_and_blank_when_reused(h0, sender):
    below, victim = Burglar(h0, sender, 12), Burglar(h0, sender, 12)
    secret = victim.write(0)
    assert below.read(4096 // WORD) == OUT_OF_BOUNDS
    assert victim.read(0) == secret

    victim.client.destroy(victim.id)
    assert below.read(0, owner=victim.id) == OUT_OF_BOUNDS
    successor = Burglar(h0, sender, 12)
    successor.write(1)
    assert successor.read(0) == bytes(WORD)


def test_an_ikernel_that_does_not_ship_serves_one_tenant_until_trusted(h0, tmp_path_factory):
    channel = tmp_path_factory.mktemp("vm") / "port"
    h0.nicactl("add-vm", "guest", GUEST, GUEST_MAC, channel, 1000 * PATIENCE)
    guest = h0.enter_context(h0.enter_context(vm.Listener(channel)).take(vm.Guest))
    guest.introduce(GUEST, GUEST_MAC)
    client = h0.client()
    client.create(THRESHOLD)
    guest.create(THRESHOLD)

    instance = client.create(BURGLAR)
    assert refusal(guest.create, BURGLAR) == errno.EBUSY
    client.destroy(instance)
    guest.create(BURGLAR)
    assert refusal(client.create, BURGLAR) == errno.EBUSY

    assert "no ikernel 'echo'" in h0.nicactl("trust", "echo", status=1).stderr
    h0.nicactl("trust", h0.rows("slots")[0]["ikernel"])
    client.create(BURGLAR)


def test_no_name_reaches_the_ring_of_a_program(testbed, h0, sender):
    thief = Burglar(h0, sender, 12)
    with testbed.start("h0", program("nica-threshold-server"), "--ring", "--count", "1") as server:
        assert server.stdout.readline() == "ready\n"
        ((ring, *_),) = thief.client.list(nica.LIST_RINGS, 4)
        for owner in range(INSTANCES):
            thief.give(0, owner=owner, ring=ring)
        assert thief.read(0) == bytes(WORD)  # behind all of those
        sender.sendto(bytes(17) + bytes([42]), (H0, 1111))
        assert " received=1 received_sum=42 " in server.stdout.read()
    host = testbed.down()["hosts"]["h0"]
    assert host["hca"]["messages_received"] == 1
    assert host["fpga"]["slots"]["burglar"]["n2h"]["drops"]["ring_not_owned"] == INSTANCES


def test_a_key_can_be_neither_read_nor_borrowed_nor_inherited(h0, sender):
    """An instance without a key passes nothing, so everyone writes the same second word."""
    key, common = b"keys", b"both"
    signed, keyless = coap.signed_request(key + common), coap.signed_request(bytes(4) + common)

    def first_to_pass(client, instance):
        client.write(instance, coap.KEY + 1, int.from_bytes(common, "big"))
        server = h0.bound()
        client.attach(instance, server)
        for payload in signed, keyless:
            sender.sendto(payload, (H0, server.getsockname()[1]))
        return server.recv(1000)

    owner, other = h0.client(), h0.client()
    victim = owner.create(COAP)
    owner.write(victim, coap.KEY, int.from_bytes(key, "big"))
    assert first_to_pass(owner, victim) == signed
    assert owner.read(victim, coap.KEY) == 0xffffffff
    assert refusal(other.read, victim, coap.KEY) == errno.ENOENT

    neighbours = [other.create(COAP) for _ in range(INSTANCES - 1)]
    assert first_to_pass(other, neighbours[0]) == keyless
    owner.destroy(victim)
    assert other.create(COAP) == victim
    assert first_to_pass(other, victim) == keyless
