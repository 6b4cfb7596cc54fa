"""Orders for tests/hw/ikernels/burglar, which makes whatever memory request a packet asks for."""

import struct
import uuid

from support import BUILD

PLUGIN = BUILD / "tests" / "ikernels" / "burglar.so"
UUID = uuid.UUID("c1f0a3de-58b2-4e7c-8d19-6a40b7e2f953")
WORD = 64
OUT_OF_BOUNDS = b""


def order(address, write=False, owner=0, ring=0):
    """A write stores the order itself."""
    fields = struct.pack("<BBBBIQH", write, owner, ring, 0, address, 2**64 - 1, 0)
    return fields.ljust(WORD, b"\x5a")
