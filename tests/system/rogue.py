"""tests/hw/ikernels/rogue, which breaks whichever rule its registers tell it to."""

import uuid

from support import BUILD

PLUGIN = BUILD / "tests/ikernels/rogue.so"
UUID = uuid.UUID("7b0f5a52-3c1e-4d86-9a47-52e6c0d1b8f3")
