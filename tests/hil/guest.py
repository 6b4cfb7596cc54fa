"""A QEMU guest whose RDMA device is Linux's Soft-RoCE, and the commands that run in it."""

import contextlib
import os
import platform
import shlex
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from bench import MTU
from guest_image import kernel_folder, write_initramfs
from launcher import PYTHON, wait_for
from support import BUILD, ROOT, require_tool, unavailable

PATH = f"{BUILD}/bin:{BUILD}/tests/bin:/usr/sbin:/usr/bin:/sbin:/bin"
TRACING = "/sys/kernel/tracing"

IcrcChecks = namedtuple("IcrcChecks", "passed failed")


def read(file):
    return file.read_text(errors="replace") if file.exists() else ""


class Job:
    """A shell command in the guest, in a process group of its own."""

    def __init__(self, guest, folder, command):
        self.guest = guest
        self.folder = folder
        self.command = command

    @property
    def stdout(self):
        return read(self.folder / "stdout")

    @property
    def stderr(self):
        return read(self.folder / "stderr")

    @property
    def returncode(self):
        """None while it runs."""
        self.guest.assert_alive()
        text = read(self.folder / "status")
        return int(text) if text.endswith("\n") else None

    def __str__(self):
        return f"in the guest: {self.command}\n{self.stdout}\n{self.stderr}"

    def wait(self, status=0):
        """Asserts the exit status unless that is None."""
        wait_for(lambda: self.returncode is not None)
        assert status in (None, self.returncode), f"status {self.returncode} {self}"
        return self

    def wait_until(self, condition):
        """Fails if the job ends first."""
        wait_for(lambda: self.returncode is not None or condition())
        assert condition(), f"ended early {self}"
        return self

    def wait_for_output(self, text):
        return self.wait_until(lambda: text in self.stdout + self.stderr)

    def stop(self, signal="TERM", status=None):
        if self.returncode is None:
            wait_for(lambda: read(self.folder / "pid").endswith("\n"))
            self.guest.run(f"kill -{signal} -{int(read(self.folder / 'pid'))}", status=None)
        return self.wait(status)


class Guest:
    """It sees this machine's files read-only, and may write to `shared` and its own /run."""

    CABLE = "wire"  # the bench's end of the guest's eth0
    DEVICE = "rxe0"
    MAC = "02:00:00:00:00:64"
    IPV4 = "192.0.2.100"  # GID 1
    IPV6 = "2001:db8::100"  # GID 2

    def __init__(self, bench, shared):
        if platform.machine() != "x86_64":
            unavailable("the guest runs this machine's programs, and is an x86-64 one")
        self.bench = bench
        self.folder = Path(tempfile.mkdtemp(prefix="guest", dir=shared))
        self.console = self.folder / "console"
        self.port = self.folder / "port"  # leads to the guest's /dev/virtio-ports/nica
        self.jobs = []
        qemu = require_tool("qemu-system-x86_64")
        kernel = kernel_folder()
        write_initramfs(self.folder / "initramfs", kernel / "modules", shared)
        bench.add_tap(self.CABLE)
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *bench.enter, qemu, *self.options(kernel, shared)],
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0, cwd=self.folder)

    def options(self, kernel, shared):
        def export(tag, folder):
            escaped = str(folder).replace(",", ",,")
            return f"local,mount_tag={tag},path={escaped},security_model=none,multidevs=remap"

        return [
            "-accel", "tcg", "-m", "1G", "-nodefaults", "-display", "none", "-no-reboot",
            "-kernel", kernel / "vmlinux", "-initrd", self.folder / "initramfs",
            # The timer check fails at random when the emulator is short of CPU time.
            "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check "
                       "cryptomgr.notests",
            "-serial", f"file:{self.console}", "-serial", "stdio",
            "-virtfs", export("root", "/") + ",readonly=on", "-virtfs", export("shared", shared),
            "-chardev", f"socket,id=port,path={self.port.name},server=on,wait=off",
            "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=port,name=nica",
            "-netdev", f"tap,id=net,ifname={self.CABLE},script=no,downscript=no",
            "-device", f"virtio-net-pci,netdev=net,mac={self.MAC},romfile="]

    def bring_up(self):
        wait_for(lambda: self.assert_alive() or "waiting for jobs" in read(self.console))
        self.run(f"""
            set -e
            echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
            ip link set lo up
            ip link set eth0 mtu {MTU} up
            ip address add {self.IPV4}/24 dev eth0
            ip address add {self.IPV6}/64 dev eth0
            rdma link add {self.DEVICE} type rxe netdev eth0
            until grep -q ACTIVE /sys/class/infiniband/{self.DEVICE}/ports/1/state; do :; done

            mkdir /dev/virtio-ports  # udev would do this
            ln -s /dev/vport* /dev/virtio-ports/nica

            # Soft-RoCE drops a bad ICRC without a word or a count, so a probe watches the check.
            mount -t tracefs none {TRACING}
            cd {TRACING}
            echo 'r:icrc rxe_icrc_check error=$retval:s32' >kprobe_events
            echo 'error != 0' >events/kprobes/icrc/filter
            echo 1 >events/kprobes/icrc/enable""")

    def icrc_checks(self):
        """Since the boot."""
        report = self.run(f"cat /sys/class/infiniband/{self.DEVICE}/ports/1/hw_counters/rcvd_pkts "
                          f"{TRACING}/trace").stdout
        return IcrcChecks(int(report.split()[0]), report.count("error="))

    @contextlib.contextmanager
    def mtu(self, size):
        """Changes both ends of the cable for a while."""
        def change(to):
            self.bench.ip(f"link set {self.CABLE} mtu {to}")
            self.run(f"ip link set eth0 mtu {to}")

        change(size)
        try:
            yield
        finally:
            change(MTU)

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()

    def assert_alive(self):
        assert self.qemu.poll() is None, f"the guest has stopped\n{read(self.console)}"

    def start(self, command):
        """Starts a shell command as root, with the built programs on its PATH."""
        folder = Path(tempfile.mkdtemp(prefix="job", dir=self.folder))
        (folder / "script").write_text(
            f"cd {shlex.quote(str(folder))} && echo $$ >pid\n"
            f"export PATH={shlex.quote(PATH)} TMPDIR=/run\n"
            f"ulimit -l unlimited\n{command}\n")
        self.jobs.append(Job(self, folder, command))
        self.qemu.stdin.write(os.fsencode(folder) + b"\n")
        return self.jobs[-1]

    def run(self, command, status=0):
        return self.start(command).wait(status)

    def run_python(self, source):
        """It may import the system tests' modules, and must end by printing "done"."""
        result = self.run(f"PYTHONPATH={shlex.quote(str(ROOT))}/tests/system "
                          f"{PYTHON} -Bc {shlex.quote(source)}")
        assert result.stdout == "done\n"

    def stop_jobs(self):
        for job in list(self.jobs):
            job.stop("KILL")
        self.jobs.clear()
