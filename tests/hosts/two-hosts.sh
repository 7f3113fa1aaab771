#!/bin/bash
# two-hosts.sh COMMAND...: runs a command on the host "alpha", which the link "wire" joins to
# "beta". Both are namespaces that reach nothing else, and vanish with their last process.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
if [[ ${1-} != --inside ]]; then
  exec unshare --map-root-user --net --uts --mount "$0" --inside "$@"
fi
shift

mount -t tmpfs none /run
printf '%s\n' "127.0.0.1 localhost" "10.0.0.1 alpha" "10.0.0.2 beta" >/run/hosts
mount --bind /run/hosts /etc/hosts
hostname alpha
ip netns add beta
ip link add wire type veth peer name wire netns beta
ip -batch - <<<$'address add 10.0.0.1/24 dev wire\nlink set wire up\nlink set lo up'
ip -netns beta -batch - <<<$'address add 10.0.0.2/24 dev wire\nlink set wire up\nlink set lo up'
# Providers pass over an interface until it has a carrier.
until ip link show wire | grep -q 'state UP' && ip -netns beta link show wire | grep -q 'state UP'; do
  sleep 0.05
done
exec "$@"
