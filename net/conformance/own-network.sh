#!/bin/bash
# own-network.sh COMMAND...: runs a command in a network namespace that reaches nothing else. It
# has two interfaces beside loopback, and NABE_TEST_IP is the address of the second.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
if [[ ${1-} != --inside ]]; then
  exec unshare --map-root-user --net --mount "$0" --inside "$@"
fi
shift

mount -t sysfs none /sys
ip -batch - <<'END'
link add second type veth peer name first
address add 10.0.1.1/24 dev first
address add 10.0.2.1/24 dev second
link set lo up
link set first up
link set second up
END
# Providers pass over an interface until it has a carrier.
until (($(ip link show | grep -c 'state UP') == 2)); do sleep 0.05; done
NABE_TEST_IP=10.0.2.1 exec "$@"
