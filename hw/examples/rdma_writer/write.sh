#!/bin/sh
# The example's driver: has the NIC write WORDS counting words into the buffer that PEER_QP,
# PEER_RKEY and PEER_ADDRESS describe, as nica-target sets them, and waits for the answer.
#
#   write.sh WORDS [FIRST_WORD]
set -eu

nicasim nic local_mac=02:00:00:00:00:02 local_ip=192.0.2.2 \
  remote_mac=02:00:00:00:00:01 remote_ip=192.0.2.1 \
  0x00="$PEER_QP" 0x08="$PEER_RKEY" \
  0x0c=$((PEER_ADDRESS & 0xffffffff)) 0x10=$((PEER_ADDRESS >> 32)) \
  0x14="${2:-0}" 0x18="$1"

status=0
while [ $((status)) = 0 ]; do status=$(nicasim nic 0x1c); done
if [ $((status & 0x60)) != 0 ]; then
  printf 'write.sh: the answer is a NAK with syndrome %#x\n' $((status & 0xff)) >&2
  exit 1
fi
