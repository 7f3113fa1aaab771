#!/bin/bash
# remote-shell.sh HOST WORD...: stands in for ssh between the hosts of two-hosts.sh.
host=$1
shift
exec nsenter --net="/run/netns/$host" unshare --uts sh -c "hostname $host; $*"
