"""The VM protocol: each end of the manager against an independent other, then the two together."""

import contextlib
import errno
import random
import selectors
import socket
import subprocess
import threading

import pytest

import coap
import nica_protocol as nica
import vm_protocol as vm
from coap import FORGED, KEY, PASSED
from frames import measurement
from launcher import PATIENCE, wait_for
from nica_protocol import ECHO, PASSTHROUGH, THRESHOLD, receive_message, refusal, request, words
from support import program, require_tool

H0, WEB, DB = "192.0.2.1", "192.0.2.50", "192.0.2.51"
H0_MAC, MAC = "02:00:00:00:00:01", "02:00:00:00:00:50"
H1, H1_MAC = "192.0.2.2", "02:00:00:00:00:02"
COUNT, LIMIT, RING_ID = 0x18, 0x24, 0x2c  # registers of the threshold ikernel
COAP = coap.UUID.bytes


@pytest.fixture
def testbed(up):
    return up("--ikernel", "passthrough", "--ikernel", "threshold", "--ikernel", "echo",
              "--ikernel", "coap")


@pytest.fixture
def folder(tmp_path_factory):
    """Its name is short enough for sockets."""
    return tmp_path_factory.mktemp("vm")


@pytest.fixture
def add_vm(h0, folder):
    """Registers a VM with h0's manager, and gives its hypervisor's listening socket."""
    def add(name="web", address=WEB, mac=MAC, timeout_ms=1000 * PATIENCE):
        h0.nicactl("add-vm", name, address, mac, folder / name, timeout_ms)
        return h0.enter_context(vm.Listener(folder / name))
    return add


@pytest.fixture
def boot(h0, add_vm):
    """Gives a guest that has introduced itself."""
    def boot(name="web", address=WEB, mac=MAC, **options):
        guest = h0.enter_context(add_vm(name, address, mac, **options).take(vm.Guest))
        guest.introduce(address, mac)
        return guest
    return boot


def holdings(client):
    return (len(client.instances()), len(client.list(nica.LIST_FLOWS, 5)),
            len(client.list(nica.LIST_RINGS, 4)))


def take_one_of_each(guest):
    instance = guest.create(THRESHOLD)
    guest.attach(instance, WEB, 1111)
    guest.create_ring(instance, 17)
    return instance


def test_the_hosts_replies_byte_for_byte(add_vm):
    first = PASSTHROUGH.hex()
    with add_vm().take(vm.Guest) as guest:
        for sent, expected in [
            ("0100 0c00 0100 0000 020000000050 ffff 320200c0", "0100 0400 0000 0000 00000000"),
            ("0200 0000 0100 0000", "0200 0400 0000 0000 40000000"),
            ("0300 0000 0100 0000", f"0300 1000 0000 0000 {first}"),
            (f"0400 1400 0100 0000 {first} 00000000", "0400 0400 0000 0000 00000000"),
            (f"0400 1400 0100 0000 {'00' * 16} 00000000", "0400 0400 0000 0200 00000000"),
            ("0b00 1000 0100 0000 00000000 10000000 2a000000 01000000",
             "0b00 0400 0000 0000 2a000000"),
            ("0b00 1000 0100 0000 00000000 10000000 07000000 00000000",
             "0b00 0400 0000 0000 2a000000"),
            ("0600 0c00 0100 0000 320200c0 5704 ffff 00000000", "0600 0800 0000 0000"),  # and ids
            ("0600 0c00 0100 0000 320200c0 5704 0000 00000000", "0600 0400 0000 6200 00000000"),
            ("0600 0c00 0100 0000 010200c0 5704 0000 00000000", "0600 0400 0000 0100 00000000"),
            ("0700 0c00 0100 0000 320200c0 5704 0000 00000000", "0700 0400 0000 0000 00000000"),
            ("0800 0800 0100 0000 00000000 11000000", "0800 0400 0000 0000 01000000"),
            ("0a00 0800 0100 0000 01000000 07000100", "0a00 0400 0000 0000 00000000"),
            ("0900 0400 0100 0000 01000000", "0900 0400 0000 0000 00000000"),
            ("0c00 0400 0100 0000 05000400", "0c00 0400 0000 2600 00000000"),
            ("0500 0400 0100 0000 00000000", "0500 0400 0000 0000 00000000"),
            ("0500 0400 0100 0000 00000000", "0500 0400 0000 0200 00000000"),
        ]:
            guest.sendall(bytes.fromhex(sent))
            reply = guest.recv(100)
            assert reply.startswith(bytes.fromhex(expected)) and len(reply) == 8 + reply[2], sent


def test_a_vm_has_only_the_addresses_that_it_was_given(h0, add_vm, boot):
    boot("db", DB)
    with add_vm().take(vm.Guest) as guest:
        for address, mac in (H0, MAC), (DB, MAC), (WEB, H0_MAC):
            assert refusal(guest.introduce, address, mac) == errno.EPERM
            assert refusal(guest.create, THRESHOLD) == errno.EPERM
        guest.introduce(WEB, MAC)
        instance = guest.create(THRESHOLD)
        for address in H0, DB, H1, "0.0.0.0":
            assert refusal(guest.attach, instance, address, 1111) == errno.EPERM
        assert refusal(guest.attach, instance, WEB, 4791) == errno.EPERM
        assert refusal(guest.attach, instance, WEB, 0) == errno.EINVAL
        assert refusal(guest.create_ring, instance, 1 << 24) == errno.EINVAL

    client, squatter = h0.client(), h0.socket()
    squatter.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND
    squatter.bind((WEB, 1111))
    assert refusal(client.attach, client.create(THRESHOLD), squatter) == errno.EPERM


def test_tenants_cannot_reach_each_others_instances_flows_or_rings(h0, boot):
    web, db, local = boot(), boot("db", DB), h0.client()
    locals_instance, webs_instance = local.create(THRESHOLD), take_one_of_each(web)
    local.attach(locals_instance, h0.bound(1111))
    local.write(locals_instance, LIMIT, 5)
    web.write(webs_instance, LIMIT, 7)
    own = db.create(THRESHOLD)

    for other, instance in (db, webs_instance), (db, locals_instance), (local, webs_instance):
        assert refusal(other.read, instance, LIMIT) == errno.ENOENT
        assert refusal(other.write, instance, LIMIT, 0) == errno.ENOENT
        assert refusal(other.create_ring, instance, 18) == errno.ENOENT
        assert refusal(other.destroy, instance) == errno.ENOENT
        assert refusal(other.update_credits, 1, 9) == errno.ENOENT
        assert refusal(other.destroy_ring, 1) == errno.ENOENT
    for instance, address in (webs_instance, WEB), (own, WEB), (locals_instance, H0), (own, H0):
        assert refusal(db.detach, instance, address, 1111) == errno.ENOENT
    assert refusal(db.attach, webs_instance, DB, 1111) == errno.ENOENT
    for opcode in (*range(66, 74), *range(81, 90)):  # what nicactl asks
        assert refusal(db.call, opcode, words(webs_instance, LIMIT, 0, 0)) == errno.ENOSYS
    assert db.create_ring(own, 17) == 2  # the same number at another address
    assert refusal(db.create_ring, own, 17) == errno.EADDRINUSE

    assert (web.read(webs_instance, LIMIT), local.read(locals_instance, LIMIT)) == (7, 5)
    assert holdings(local) == (3, 2, 2)
    web.destroy(webs_instance)
    assert {db.read(db.create(THRESHOLD), LIMIT) for _ in range(62)} == {0}


def test_a_key_is_not_read_changed_or_inherited_by_another_tenant(testbed, h0, h1, boot):
    owner, other, local, sender = boot(), boot("db", DB), h0.client(), h1.socket()
    for address in WEB, DB:
        testbed.exec("h1", require_tool("ip"), "neighbour", "add", address, "lladdr", MAC,
                     "dev", "eth0")

    def verdicts(guest, address):
        """On a request that is signed with the owner's key."""
        guest.attach(instance, address, 5683)
        sender.sendto(coap.signed_request(b"open"), (address, 5683))
        wait_for(lambda: guest.read(instance, PASSED) + guest.read(instance, FORGED) == 1)
        return guest.read(instance, PASSED), guest.read(instance, FORGED)

    instance = owner.create(COAP)
    owner.write(instance, KEY, int.from_bytes(b"open", "big"))
    for intruder in other, local:
        assert refusal(intruder.read, instance, KEY) == errno.ENOENT
        assert refusal(intruder.write, instance, KEY, 0) == errno.ENOENT
        assert refusal(intruder.write, instance + 64 * 8, KEY, 0) == errno.ENOENT
        intruder.write(intruder.create(COAP), KEY, 0)
    assert h0.nicactl("read", instance, KEY).stdout == f"{0xffffffff}\n"  # even to an administrator
    assert verdicts(owner, WEB) == (1, 0)

    owner.introduce(WEB, MAC)
    assert instance in [other.create(COAP) for _ in range(62)]
    assert verdicts(other, DB) == (0, 1)


def test_a_vm_cannot_aim_at_a_ring_or_queue_pair_of_the_host(testbed, h0, h1, boot):
    """The VM shares h0's MAC address, so that only its IP address keeps the two apart."""
    guest, client, sender = boot(mac=H0_MAC), h0.client(), h1.socket()
    testbed.exec("h1", require_tool("ip"), "neighbour", "add", WEB, "lladdr", H0_MAC, "dev", "eth0")
    with testbed.start("h0", program("nica-threshold-server"), "--ring", "--count", "1") as server:
        assert server.stdout.readline() == "ready\n"
        ((hosts_ring, _, qp_number, _),) = client.list(nica.LIST_RINGS, 4)
        instance = guest.create(THRESHOLD)
        guest.attach(instance, WEB, 1111)
        own_ring = guest.create_ring(instance, qp_number)
        guest.update_credits(own_ring, 10)
        for count, ring in enumerate((hosts_ring, own_ring), 1):
            guest.write(instance, RING_ID, ring)
            sender.sendto(measurement(666), (WEB, 1111))
            wait_for(lambda: guest.read(instance, COUNT) == count)
        sender.sendto(measurement(42), (H0, 1111))
        assert " received=1 received_sum=42 " in server.stdout.read()
    stats = testbed.down()["hosts"]["h0"]
    lane = stats["fpga"]["slots"]["threshold"]["n2h"]
    assert (lane["emitted"]["ring"], lane["drops"]["ring_not_owned"]) == (2, 1)
    assert stats["hca"]["messages_received"] == 1


def test_bad_requests_get_an_errno_and_keep_the_stream_in_step(h0, boot):
    guest = boot()
    instance = take_one_of_each(guest)
    sizes = {1: 12, 2: 0, 3: 0, 4: 20, 5: 4, 6: 12, 7: 12, 8: 8, 9: 4, 10: 8, 11: 16}
    for opcode, size in sizes.items():
        for wrong in {0, abs(size - 1), size + 1, 255} - {size}:
            assert refusal(guest.call, opcode, bytes(wrong)) == errno.EINVAL
    chance = random.Random(1)
    for opcode in chance.choices(range(4, 12), k=500):
        assert refusal(guest.call, opcode, chance.randbytes(sizes[opcode])) is not None
    for byte in request(vm.RPC, words(instance, LIMIT, 3, 1)):
        guest.send(bytes([byte]))
    assert guest.reply(vm.RPC) == (3,)
    assert holdings(h0.client()) == (1, 1, 1)


def test_all_is_freed_when_a_vm_reboots_stops_or_is_removed(h0, add_vm):
    client, hypervisor = h0.client(), add_vm()
    with hypervisor.take(vm.Guest) as guest:
        for _ in range(2):
            guest.introduce(WEB, MAC)
            assert holdings(client) == (0, 0, 0)
            take_one_of_each(guest)
        assert h0.rows("vms") == [{"vm": "web", "address": WEB, "mac": MAC, "state": "running",
                                   "socket": str(hypervisor.path)}]
        (row,) = h0.rows("ikernels")
        assert (row["tenant"], row["pid"]) == ("vm:web", None)

        guest.sendall(request(vm.RPC, bytes(16))[:4] + request(vm.CONFIG, vm.identity(WEB, MAC)))
        assert refusal(guest.reply, vm.RPC) == errno.EPROTO
        assert holdings(client) == (0, 0, 0)
        guest.introduce(WEB, MAC)
        take_one_of_each(guest)
    wait_for(lambda: holdings(client) == (0, 0, 0))
    assert h0.rows("vms")[0]["state"] == "absent"

    with hypervisor.take(vm.Guest) as guest:
        assert refusal(guest.create, THRESHOLD) == errno.EPERM
        guest.introduce(WEB, MAC)
        take_one_of_each(guest)
        h0.nicactl("remove-vm", "web")
        assert (holdings(client), h0.rows("vms"), guest.recv(1)) == ((0, 0, 0), [], b"")


@pytest.mark.parametrize("ending", [
    request(vm.RPC, bytes(16))[:3],
    request(vm.RPC, bytes(16))[:-1],
    request(vm.NUM_RINGS) * 2,
    request(vm.GET_UUIDS) * 4096,
], ids=["half a header", "half a body", "no more keep-alives", "replies unread"])
def test_a_vm_that_stalls_is_freed_but_one_that_is_idle_is_not(h0, add_vm, boot, ending):
    client, idle, hypervisor = h0.client(), boot("db", DB, timeout_ms=1), add_vm(timeout_ms=100)
    kept = idle.create(ECHO)
    with hypervisor.take(vm.Guest) as guest:
        guest.introduce(WEB, MAC)
        take_one_of_each(guest)
        guest.sendall(ending)
        with hypervisor.take(vm.Guest):
            assert (client.instances(), holdings(client)) == ([kept], (1, 0, 0))


def test_a_vm_is_a_tenant_with_quotas_and_a_class(h0, boot):
    for name, value in ("instances", 2), ("flows", 1), ("rings", 1), ("dram", "4K"), ("class", 5):
        h0.nicactl("limit", "vm:web", name, value)
    guest, other = boot(), boot("db", DB)
    first = take_one_of_each(guest)
    assert refusal(guest.create, ECHO, 13) == errno.ENOMEM
    assert (first % 8, guest.create(ECHO) % 8) == (5, 5)
    assert refusal(guest.create, ECHO) == errno.ENOSPC
    assert refusal(guest.attach, first, WEB, 1112) == errno.ENOSPC
    assert refusal(guest.create_ring, first, 18) == errno.ENOSPC
    assert 5 not in {other.create(ECHO) % 8 for _ in range(56)}
    assert refusal(other.create, ECHO) == errno.ENOSPC


def test_a_path_that_is_not_utf_8_is_listed_as_json(h0, folder):
    h0.nicactl("add-vm", "web", WEB, MAC, folder / "\udcff")
    assert h0.rows("vms")[0]["socket"] == str(folder / "\N{REPLACEMENT CHARACTER}")
    h0.nicactl("remove-vm", "web")


def test_mistakes_in_adding_a_vm_are_named(h0, add_vm, folder):
    add_vm()
    for arguments, status, complaint in [
        (("web", DB, MAC, "s"), 1, "has that name or socket"),
        (("db", DB, MAC, folder / "web"), 1, "has that name or socket"),
        (("db", WEB, MAC, "s"), 1, "another VM's"),
        (("db", H0, MAC, "s"), 1, "the host's"),
        (("d\nb", DB, MAC, "s"), 1, "letters, digits"),
        (("d" * 29, DB, MAC, "s"), 2, "longer than 28"),
        (("db", "192.0.2", MAC, "s"), 2, "IPv4 address"),
        (("db", DB, "02:00", "s"), 2, "not a MAC address"),
        (("db", DB, MAC, "s", 0), 2, "from 1 to"),
    ]:
        assert complaint in h0.nicactl("add-vm", *arguments, status=status).stderr
    assert "no VM 'db'" in h0.nicactl("remove-vm", "db", status=1).stderr


@contextlib.contextmanager
def guest_manager(bench, folder):
    """On the bench, where its interface has the addresses of the VM `web`."""
    bench.ip(f"link add eth0 address {MAC} type veth peer other")
    bench.ip(f"address add {WEB}/24 dev eth0")
    with vm.Listener(folder / "port") as port, subprocess.Popen(
            [*bench.enter, program("nica-manager"), "--vm-port", port.path, "--socket",
             folder / "manager", "--ready-fd", "1"],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as manager:
        try:
            yield manager, port
        finally:
            manager.kill()


def greet(host):
    """Plays the host until the guest is ready. On a busy machine the guest may start over."""
    replies = {vm.CONFIG: bytes(4), vm.NUM_RINGS: words(64), vm.GET_UUIDS: THRESHOLD}
    heard = []
    while heard[-4:] != [vm.CONFIG, vm.NUM_RINGS, vm.GET_UUIDS, vm.NUM_RINGS]:
        opcode, _, flags, status, body = receive_message(host)
        expected = vm.identity(WEB, MAC) if opcode == vm.CONFIG else b""
        assert (flags, status, body) == (1, 0, expected)
        host.answer(opcode, replies[opcode])
        heard.append(opcode)


def test_the_guests_requests_byte_for_byte(bench, folder):
    with guest_manager(bench, folder) as (manager, port), port.take(vm.ScriptedHost) as host:
        host.answer(vm.RPC, words(1))  # meant for the guest's last life
        greet(host)
        assert manager.stdout.readline() == "\n"
        with nica.Client(folder / "manager") as client, nica.Client(folder / "manager") as other:
            creation = request(nica.CREATE_ATTRS, nica.creation(THRESHOLD, log_dram_size=20))
            client.sendall(creation * 2)
            host.expect(vm.ALLOCATE, THRESHOLD + words(20), status=errno.ENOMEM)
            host.expect(vm.ALLOCATE, THRESHOLD + words(20), words(700))
            assert refusal(client.reply, nica.CREATE_ATTRS) == errno.ENOMEM
            assert client.reply(nica.CREATE_ATTRS) == (8, 700)

            client.sendall(request(nica.RPC, words(700, LIMIT, 9, 1)))
            host.expect(vm.RPC, words(700, LIMIT, 9, 1), words(9))
            client.sendall(request(nica.RPC, words(700, COUNT, 0, 0)))
            host.expect(vm.RPC, words(700, COUNT, 0, 0), words(33))
            assert (client.reply(nica.RPC), client.reply(nica.RPC)) == ((9,), (33,))

            other.sendall(request(nica.RPC, words(700, LIMIT, 0, 0)) + creation)
            host.expect(vm.ALLOCATE, THRESHOLD + words(20), words(701))
            assert refusal(other.reply, nica.RPC) == errno.ENOENT
            client.close()
            host.expect(vm.DEALLOCATE, words(700))
            manager.terminate()
            host.expect(vm.DEALLOCATE, words(701))
        assert manager.wait(PATIENCE) == 0


@pytest.mark.parametrize("status, complaint", [
    (errno.EPERM, "has freed all that this VM had"), (None, "is not connected")])
def test_an_idle_guest_notices_that_the_host_has_given_it_up(bench, folder, status, complaint):
    with guest_manager(bench, folder) as (manager, port), port.take(vm.ScriptedHost) as host:
        greet(host)
        if status:
            host.expect(vm.NUM_RINGS, b"", status=status)
        else:
            host.close()
        assert complaint in manager.communicate(timeout=PATIENCE)[1]
        assert manager.returncode == 1


def relay(*ends):
    """Joins two sockets, as a hypervisor does, until either closes."""
    with selectors.DefaultSelector() as selector, ends[0], ends[1], contextlib.suppress(OSError):
        for end, other in ends, reversed(ends):
            selector.register(end, selectors.EVENT_READ, other)
        while True:
            for key, _ in selector.select():
                if not (data := key.fileobj.recv(4096)):
                    return
                key.data.sendall(data)


@pytest.mark.parametrize("address, leftover", [
    (H1, b""), (H1, request(vm.CONFIG, bytes(12))[:8]), (H1, request(vm.RPC, bytes(200))[:5]),
    (DB, b"")], ids=["fresh", "after a header", "after half a header", "wrong address"])
def test_a_guests_manager_with_the_hosts(testbed, h0, h1, add_vm, folder, address, leftover):
    """h1 stands in for the guest."""
    to_host = add_vm("web", address, H1_MAC).take(socket.socket)
    to_host.sendall(leftover)
    with vm.Listener(folder / "port") as port, testbed.start(
            "h1", program("nica-manager"), "--vm-port", port.path, "--socket", folder / "manager",
            "--ready-fd", 1) as manager:
        hypervisor = threading.Thread(target=relay, args=(to_host, port.take(socket.socket)))
        hypervisor.start()
        if address != H1:
            assert "knows this VM by another" in manager.communicate(timeout=PATIENCE)[1]
        else:
            assert manager.stdout.readline() == "\n"
            use_through(folder / "manager", h0, h1)
            h0.nicactl("remove-vm", "web")
            assert "is not connected" in manager.communicate(timeout=PATIENCE)[1]
        hypervisor.join()


def use_through(path, h0, h1):
    with nica.Client(path) as client, nica.Client(path) as other:
        server, on_host = h1.bound(1111), h0.client()
        assert refusal(client.create, bytes(16)) == errno.ENOENT
        assert refusal(client.create, THRESHOLD, netdev=b"lo") == errno.ENODEV
        instance = client.create(THRESHOLD)
        client.write(instance, LIMIT, 77)
        assert h0.nicactl("read", instance, "threshold").stdout == "77\n"
        ids = client.attach(instance, server)
        assert on_host.list(nica.LIST_FLOWS, 5) == [(instance, vm.number(H1), 1111, *ids)]
        assert client.list(nica.LIST_SLOTS, 6) == on_host.list(nica.LIST_SLOTS, 6)
        assert refusal(client.call, 69) == errno.EOPNOTSUPP  # the card's counters

        others = other.create(THRESHOLD)
        assert refusal(other.read, instance, LIMIT) == errno.ENOENT
        assert refusal(other.attach, others, server) == errno.EADDRINUSE
        assert refusal(other.detach, others, server) == errno.ENOENT
        client.detach(instance, server)
        other.attach(others, server)
    wait_for(lambda: holdings(on_host) == (0, 0, 0))
