"""A SystemC module on a host's bus: doorbells, DMA through checked keys, and interrupts."""

import pytest

from launcher import python, read_stats
from support import require_tool
from test_modules import FAULT, MISTAKE, NOTHING, module, pair

# A post to a queue pair in the error state rings the doorbell, and needs no peer.
DRIVER = """
from pathlib import Path
import pyverbs.enums as e
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPInitAttr
from pyverbs.wr import SendWR
context = Context(name="nica0")
pd, cq = PD(context), CQ(context, 1)
mr = MR(pd, 4096, e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_READ | {access})
page = bytes(range(1, 129)) * 32
mr.write(page, 4096)
Path({job!r}).write_text(f"{{{key}}} {{mr.buf + {offset}}}")
qp = QP(pd, QPInitAttr(qp_type=e.IBV_QPT_RC, scq=cq, rcq=cq))
qp.modify(QPAttr(qp_state=e.IBV_QPS_ERR), e.IBV_QP_STATE)
qp.post_send(SendWR(num_sge=0, sg=[]))
event = context.get_async_event()
event.ack()
assert event.event_type == e.IBV_EVENT_COMM_EST
print({{page: "unchanged", page[::-1]: "reversed"}}[mr.read(4096, 0)])
while not cq.poll()[0]:
    pass
"""


@pytest.fixture
def drive(nicasim, tmp_path):
    def run(access="e.IBV_ACCESS_REMOTE_WRITE", key="mr.rkey", offset=0, event=4, status=0):
        job = str(tmp_path / "job")
        driver = python(DRIVER.format(job=job, access=access, key=key, offset=offset))
        return nicasim.run("--fpga", "none", *module("reverser", job=job, event=event),
                           "--on", "h0", driver, "--out", tmp_path / "out", status=status)
    return run


def test_a_doorbell_leads_to_timed_dma_and_an_interrupt(drive, tmp_path):
    assert "reversed" in drive().stdout
    crossing = 4096 * 8000 // 126
    assert read_stats(tmp_path / "out")["modules"]["reverser"] == {
        "read_ps": 400_000 + crossing, "write_ps": 200_000 + crossing}


@pytest.mark.parametrize("mistake, denial", [
    (dict(access="0"), "lacks IBV_ACCESS_REMOTE_WRITE"),
    (dict(key="mr.lkey"), "is a region's lkey"),
    (dict(key="mr.rkey ^ 0x100"), "nothing on this host has rkey"),
    (dict(offset=1), "are outside the region"),
])
def test_dma_is_checked_against_its_key(drive, mistake, denial):
    result = drive(**mistake)
    assert "unchanged" in result.stdout and denial in result.stderr


def test_an_interrupt_must_be_an_event_of_a_queue_pair(drive):
    assert "the interrupt 9, which is not an event" in drive(event=9, status=FAULT).stderr


def test_a_stock_program_runs_through_the_doorbells(nicasim):
    result = nicasim.run("--fpga", "none", *module("reverser"),
                         *pair(f"{require_tool('ibv_rc_pingpong')} -g1 -n10"))
    assert "denied: nothing on this host has rkey 0x0" in result.stderr


def test_the_bus_must_exist_and_its_doorbells_be_free(nicasim, feed):
    assert "no host bus" in feed("echo", *module("reverser"), net=[], status=MISTAKE).stderr
    twice = nicasim.run(*module("reverser"), *module("reverser", name="b"), *NOTHING,
                        status=MISTAKE)
    assert "doorbells already go to a module" in twice.stderr
