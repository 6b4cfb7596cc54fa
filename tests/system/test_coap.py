"""The coap ikernel, against requests made by Scapy, cbor2, PyJWT and libcoap's client."""

import json
import socket
import struct
import subprocess
import time

import cbor2
import jwt
import pytest
from jwt.utils import base64url_encode
from scapy.contrib.coap import CoAP

from decoders import assert_checksums_valid, read_frames, ring_message
from frames import PEER_IP, PEER_PORT, inbound, normalised, outbound, padded
from launcher import python
from support import ON_PATH, program, require_tool, third_party_capture

KEY = b"secret"
WITH_KEY = ["--set", "0x10=0x73656372", "--set", "0x11=0x65740000"]
NOW = 1_800_000_000
OUTCOMES = ["passed", "dropped_malformed", "dropped_wrong_algorithm", "dropped_forged",
            "dropped_expired"]


def token(key=KEY, algorithm="HS256", headers=None, **claims):
    return jwt.encode(claims or {"sub": "sensor"}, key, algorithm, headers)


def with_header(header):
    """Signed with HMAC-SHA-256, whatever the header says."""
    text = base64url_encode(header) + b"." + base64url_encode(b"{}")
    return (text + b"." + base64url_encode(HS256.sign(text, KEY))).decode()


def message(payload, **fields):
    fields = {"code": 2, "token": b"tk", "options": [("Uri-Path", b"door")], **fields}
    return bytes(CoAP(paymark=b"\xff", **fields)) + payload


def request(text, **fields):
    return message(cbor2.dumps({"token": text, "body": "open"}), **fields)


def beside_token(value):
    """With a second entry, whose value is given as CBOR."""
    return message(b"\xa2" + ENTRY + cbor2.dumps("x") + value)


HS256 = jwt.algorithms.get_default_algorithms()["HS256"]
VALID = token()
ENTRY = cbor2.dumps("token") + cbor2.dumps(VALID)

CASES = {
    "passed": [
        request(VALID),
        request(VALID, type=1, code=1, token=b"", options=[]),
        request(VALID, token=bytes(8), options=[(11, b"\xff" * 13), (60, b"")]),
        # Scapy writes a delta or length of two bytes in the wrong order.
        b"\x40\x02id\xee\x06\xb8\x00\x1f" + bytes(269 + 0x1f) + b"\xff\xa1" + ENTRY,
        request(token(headers={"kid": 'a"},', "jwk": {"alg": "none"}})),
        request(token(headers={"typ": None})),
        request(with_header(b'{"typ":"JWT",\r\n "alg":"HS256"}')),
        request(token(data="x" * 6500)),
        request(token(exp=NOW + 1, nbf=NOW, inner={"exp": 1})),
        request(token(exp=10**30)),
        request(token(exp=NOW + 1.5)),
        message(cbor2.dumps({1: [1.5, None, {"token": "no"}], b"token": -2**70, "token": VALID})),
        message(b"\xbf" + ENTRY + b"\xff"),
        beside_token(b"\x81" * 100 + b"\x00"),
        beside_token(b"\x9f" * 8 + b"\xff" * 8),
        beside_token(b"\x7f\x61a\x60\xff"),
    ],
    "dropped_malformed": [
        b"", b"not CoAP at all", bytes(CoAP()), message(b""),
        request(VALID, ver=2), request(VALID, type=2), request(VALID, type=3),
        request(VALID, code=0), request(VALID, code=69), request(VALID, token=bytes(9)),
        b"\x40\x02id\xf0\xff\xa1" + ENTRY, b"\x40\x02id\x0e\xff\xff\xff\xa1" + ENTRY,
        request(VALID)[:-1], request(VALID) + b"\x00", request(VALID) + b"\xff",
        request(VALID.encode()), request(""), request(VALID + "="), request(VALID + ".more"),
        request(VALID.rpartition(".")[0]),
        message(cbor2.dumps(["token", VALID])),
        message(cbor2.dumps({"body": {"token": VALID}})),
        message(b"\xa2" + ENTRY + ENTRY),
        message(b"\xa2" + ENTRY + b"\x7f\x62to\x63ken\xff\x60"),
        message(b"\xbf" + ENTRY), message(b"\xbf" + ENTRY + b"\x00\xff"),
        message(b"\xb9\x80\x01" + ENTRY),
        beside_token(b"\x9f" * 9 + b"\xff" * 9),
        beside_token(b"\x5b" + (2**32).to_bytes(8, "big")),
        beside_token(b"\x84" + b"\x99\x3f\xff" * 4 + b"\x83\x00\x00\x00"),
        *map(beside_token, [b"\x1c", b"\x1f\xff", b"\xf8\x1f", b"\x7f\x41a\xff", b"\x81\xff",
                            b"\xbf\x00\xff", b"\xc1"]),
    ],
    "dropped_wrong_algorithm": [
        request(token(None, "none")), request(token(algorithm="HS512")),
        *(request(with_header(header)) for header in [
            b"", b"{}", b'{"alg":"none"}', b'{"alg":"HS2560"}', b'{"xalg":"HS256"}',
            b'{"alg":["HS256"]}', b'{"alg":"HS 256"}', b'{"jwk":{"alg":"HS256"}}',
            b'{"alg":"none","alg":"HS256"}', b'{"alg":"HS256"', b'{"alg":"HS256"}{}']),
    ],
    "dropped_forged": [
        request(token(b"Secret")), request(VALID[:-1]), request(VALID + "A"),
        request(VALID[:-43]), request(VALID[:-43] + "A" * 64 + VALID[-43:]),
        request(token(sub="admin")[:-43] + VALID[-43:]),
    ],
    "dropped_expired": [
        request(token(**claims)) for claims in [
            {"exp": NOW}, {"exp": 0}, {"nbf": NOW + 1}, {"nbf": 2**64}, {"exp": -NOW - 9},
            {"exp": "never"}, {"exp": None}]
    ],
}


def getting(names):
    return [word for name in names for word in ("--get", name)]


@pytest.fixture(params=["nica", "generated"])
def requests_and_survivors(request):
    """Three requests with 81 signed bytes, of which the second is forged."""
    if request.param == "nica":
        return [read_frames(third_party_capture(f"nica/coap-{name}.pcap"))
                for name in ("requests", "filtered")]
    frames = [inbound(message(cbor2.dumps({"token": token(key, data="Hello", iat=NOW)})))
              for key in (KEY, b"wrong", KEY)]
    return frames, frames[::2]


def test_the_forged_request_of_three_is_dropped(feed, requests_and_survivors):
    requests, survivors = requests_and_survivors
    counts = {"0x21": 1, "0x22": 2, "0x23": 9, "0x24": 3, "0x25": 6, "0x26": 3, "0x27": 3,
              "0x32": 0, "0x10": 0xffffffff, "0x20": 0xffffffff}
    result = feed("coap", *WITH_KEY, "--fix-checksums", *getting(counts), net=requests)
    assert normalised(result.to_host) == normalised(survivors)
    assert result.to_net == []
    assert result.registers == counts
    assert_checksums_valid(result.out / "to-host.pcap")


@pytest.mark.parametrize("ikernel", ["coap", "coap.model"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_verdicts(feed, ikernel, outcome):
    frames = [inbound(payload) for payload in CASES[outcome]]
    result = feed(ikernel, *WITH_KEY, "--set", f"time={NOW}", *getting(OUTCOMES), net=frames)
    assert result.to_host == (frames if outcome == "passed" else [])
    assert result.registers == {name: len(frames) * (name == outcome) for name in OUTCOMES}


def test_claims_are_not_examined_without_a_time(feed):
    frames = [inbound(payload) for payload in CASES["dropped_expired"]]
    assert feed("coap", *WITH_KEY, net=frames).to_host == frames


def test_a_ring_message_names_the_sender_and_responses_pass(feed):
    result = feed("coap", *WITH_KEY, "--ring", "--credits", 1, "--get", "dropped_backpressure",
                  net=[inbound(request(VALID))] * 2, host=[outbound()])
    prefix = struct.pack(">H4s26x", PEER_PORT, socket.inet_aton(PEER_IP))
    assert [ring_message(frame) for frame in result.to_host] == [prefix + request(VALID)]
    assert result.registers == {"dropped_backpressure": 1}
    assert result.to_net == padded([outbound()])


def test_libcoaps_client_is_answered_only_with_a_valid_token(nicasim, tmp_path):
    key = bytes(range(100))  # longer than a block
    (tmp_path / "key").write_bytes(key)
    now = int(time.time())
    for name, text in {"forged": token(key[:64]), "expired": token(key, exp=now - 1000),
                       "valid": token(key, exp=now + 10_000)}.items():
        (tmp_path / name).write_bytes(cbor2.dumps({"token": text, "body": name}))
    client = f"{require_tool('coap-client-notls')} -m post -t cbor"
    # An IP option takes a datagram past the ikernel, to the socket.
    bypassing = python(f"""
import socket
sender = socket.socket(type=socket.SOCK_DGRAM)
sender.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, bytes([1] * 4))
sender.sendto({request(token(b"wrong"))!r}, ("h0", 5683))""")

    nicasim.run("--serve", "h0", "exec nica-coap-server key --json server.json",
                "--ready", "output:ready", "--on", "h1", f"""
                    ({bypassing})
                    for name in forged expired; do
                        {client} -N -B 1 -f $name -o $name.answer coap://192.0.2.1/door
                    done
                    {client} -f valid -o valid.answer coap://192.0.2.1/door""",
                cwd=tmp_path, env=ON_PATH)
    answers = {path.stem: path.read_text() for path in tmp_path.glob("*.answer")}
    assert answers == {"valid": "authenticated"}
    report = json.loads((tmp_path / "server.json").read_text())
    assert report["answered"] == report["passed"] >= 1  # the client may repeat itself
    assert (report["dropped"], report["forged"], report["expired"]) == (2, 1, 1)


@pytest.mark.parametrize("path, complaint", [("absent", "cannot read absent: No such file"),
                                             (".", "cannot read .: Is a directory"),
                                             ("/dev/zero", "larger than 1 MiB"),
                                             ("/dev/null", "the key in /dev/null is empty")])
def test_the_server_needs_a_key(tmp_path, path, complaint):
    result = subprocess.run([program("nica-coap-server"), path], cwd=tmp_path, capture_output=True,
                            text=True)
    assert (result.returncode, complaint in result.stderr) == (1, True), result.stderr
