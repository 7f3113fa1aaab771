#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: mounts the host's files, makes the card, runs /command and powers off.
/bin/busybox --install -s /bin
# A module for a CPU feature that the guest lacks does not load, and is not needed.
while read -r module; do insmod "/modules/$module" 2>/dev/null; done </modules/order
set -e
mount -t 9p -o trans=virtio,version=9p2000.L,ro,msize=512000,cache=loose host /host
cd /host
mount -t proc proc proc
mount -t sysfs sys sys
mount -t devtmpfs dev dev
mkdir -p dev/shm dev/pts
mount -t devpts pts dev/pts
mount -t tmpfs shm dev/shm
mount -t tmpfs run run
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
mkdir -m 1777 run/tmp run/upper run/work
mount -t overlay -o lowerdir=/host/tmp,upperdir=/host/run/upper,workdir=/host/run/work tmp tmp
cp /command run/
printf '127.0.0.1 localhost\n192.0.2.1 guest\n' >run/hosts
mount --bind run/hosts etc/hosts
hostname guest
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run/tmp HOME=/run/tmp
cat >run/start <<'START'
ip link set lo up
ip link add d0 type dummy
ip address add 192.0.2.1/24 dev d0
ip link set d0 up
rdma link add rxe0 type rxe netdev d0
ulimit -l unlimited
printf '\nguest ready\n'
set +e
bash /run/command </dev/null
printf '\nguest status %d\n' $?
echo o >/proc/sysrq-trigger
sleep 9
START
exec switch_root /host /bin/bash -e /run/start
