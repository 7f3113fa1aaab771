#!/bin/bash
# The demo's last rank has its reply, its note and its neighborhood right.
set -euo pipefail
output=$(NABE_PLUGIN_PATH=$PWD/net/fabric GASNET_PSHM_NODES=4 GASNET_SUPERNODE_MAXSIZE=2 \
  timeout 60 tools/examples/demo)
diff - <(tail -n 4 <<<"$output") <<'END'
rank 3
  active message  rank 0 replied that 5 squared is 25
  RMA             a put left "hello from rank 2" in its segment
  neighborhood    shared memory among 2 of 4 ranks, starting at rank 2
END
