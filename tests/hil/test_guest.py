"""The guest by itself, so that a fault in it is not blamed on the simulator."""

import json
import re


def test_commands_give_their_output_and_status_and_share_files(guest, tmp_path):
    (tmp_path / "in").write_text("text")
    job = guest.run(f"cd '{tmp_path}'; tee out <in; echo complaint >&2; exit 3", status=3)
    assert (job.stdout, job.stderr) == ("text", "complaint\n")
    assert (tmp_path / "out").read_text() == "text"


def test_a_job_can_be_stopped(guest):
    guest.start("echo started; sleep 1000").wait_for_output("started").stop(status=128 + 15)


def test_the_device_is_soft_roce_with_the_gids_of_a_simulated_host(guest):
    report = guest.run("ibv_devinfo -v").stdout
    assert re.findall(r"hca_id:\s+(\S+)", report) == [guest.DEVICE]
    assert re.findall(r"GID\[ *(\d)\]:\s+(\S+), RoCE v2", report) == [
        ("0", "fe80::ff:fe00:64"), ("1", f"::ffff:{guest.IPV4}"), ("2", guest.IPV6)]


def test_no_interface_leads_out_of_the_bench(bench, guest):
    assert {link["ifname"] for link in json.loads(bench.ip("-json link show up"))} == {
        "lo", guest.CABLE}
