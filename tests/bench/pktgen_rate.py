"""Measures, in simulated time, how much of a 100 Gb/s link the pktgen ikernel fills."""

import sys
import tempfile
from pathlib import Path

from feeding import Feed
from frames import outbound

LINK_BITS_PER_NS = 100
HEADER_BYTES, FCS_BYTES, PREAMBLE_AND_GAP_BYTES = 42, 4, 20
BURST_BYTES = 4_000_000
GOAL = 0.99

# With the FCS. 69 and 111 bytes are the least that need a second beat of frame and of payload.
FRAME_SIZES = [64, 69, 111, 512, 1518, 2094]


def frames_per_ns(frame_bytes):
    copies = BURST_BYTES // frame_bytes
    template = outbound(bytes(frame_bytes - HEADER_BYTES - FCS_BYTES))
    with tempfile.TemporaryDirectory() as name:
        result = Feed(Path(name))("pktgen", "--set", f"burst_size={copies}", host=[template])
        if [len(frame) + FCS_BYTES for frame in result.to_net] != [frame_bytes] * (copies + 1):
            sys.exit(f"what left is not {copies + 1} frames of {frame_bytes} bytes")
        times = result.times("to-net.pcap")
    return copies / (times[-1] - times[0])


def main():
    print("frame bytes  Mframes/s  of 100 Gb/s")
    fills = []
    for frame_bytes in FRAME_SIZES:
        rate = frames_per_ns(frame_bytes)
        fills.append(rate * 8 * (frame_bytes + PREAMBLE_AND_GAP_BYTES) / LINK_BITS_PER_NS)
        print(f"{frame_bytes:11}  {rate * 1000:9.2f}  {fills[-1]:11.2%}", flush=True)
    if min(fills) < GOAL:
        sys.exit(f"pktgen fills less than {GOAL:.0%} of the link")


if __name__ == "__main__":
    main()
