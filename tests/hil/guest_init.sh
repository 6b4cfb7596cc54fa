#!/busybox sh
# shellcheck shell=dash
# The guest's first process. It mounts the host's files, then runs the jobs that guest.py names.
set -eu

/busybox mkdir -p /bin /dev /host /proc
/busybox mount -t proc proc /proc
/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done

shared=$(cat /shared_path)
# For an ordinary user, root's files appear as nobody's, and set-uid programs would become nobody.
mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro,nosuid root /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mkdir /host/dev/shm
mount -t tmpfs shm /host/dev/shm
mount -t tmpfs run /host/run
mount -t 9p -o trans=virtio,msize=512000 shared "/host$shared"
hostname guest

run_job() {
  local status=0
  setsid chroot /host /bin/sh "$1/script" >"/host$1/stdout" 2>"/host$1/stderr" || status=$?
  echo "$status" >"/host$1/status"
}

exec </dev/ttyS1
stty raw -echo
echo "waiting for jobs"
# A child that ends makes busybox's `read` forget half a line, so the reader has no children.
(while read -r job; do (run_job "$job" </dev/null &); done)
exit 1
