"""The least that a tenant of the coap ikernel needs."""

import uuid

import cbor2
import jwt

UUID = uuid.UUID("2793e332-bbcf-418b-94a3-f6a2ce75fb5c")
KEY, PASSED, FORGED = 0x10, 0x22, 0x43  # registers
POST = b"\x40\x02id\xff"


def signed_request(key, **claims):
    return POST + cbor2.dumps({"token": jwt.encode(claims, key, "HS256")})
