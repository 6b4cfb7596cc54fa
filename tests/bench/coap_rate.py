"""Measures, in simulated time, how many valid requests the coap ikernel passes."""

import sys
import tempfile
from pathlib import Path

from coap import signed_request
from feeding import Feed
from frames import inbound

REQUESTS = 20


def main():
    print("request bytes  ns each  Mrequests/s")
    for claim_bytes in (1, 45, 650):
        request = signed_request(b"skey", sub="s" * claim_bytes)
        with tempfile.TemporaryDirectory() as name:
            times = Feed(Path(name))("coap", "--set", f"key0={int.from_bytes(b'skey')}",
                                     "--line-rate", net=[inbound(request)] * REQUESTS).times()
        if len(times) != REQUESTS:
            sys.exit(f"{len(times)} of {REQUESTS} requests passed")
        interval = (times[-1] - times[0]) / (REQUESTS - 1)
        print(f"{len(request):13}  {interval:7.0f}  {1000 / interval:11.2f}", flush=True)


if __name__ == "__main__":
    main()
