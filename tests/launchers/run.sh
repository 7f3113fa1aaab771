#!/bin/bash
# run.sh CASES: runs the cases on the first of two hosts made of namespaces. The launchers listen on
# every address that they find, so they are never run outside.
set -euo pipefail
hosts=$PWD/tests/hosts
if ! "$hosts/two-hosts.sh" true; then
  echo "skipped: network namespaces are not allowed here"
  exit 0
fi
# Unix sockets under it need short names.
TMPDIR=$(mktemp -d /tmp/nabe.XXXXXX)
trap 'rm -rf "$TMPDIR"' EXIT

# Hydra puts options before the host's name.
cat >"$TMPDIR/rsh" <<EOS
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
exec $(printf %q "$hosts/remote-shell.sh") "\$@"
EOS
chmod +x "$TMPDIR/rsh"
export TMPDIR HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$TMPDIR/rsh OMPI_MCA_plm_rsh_agent=$TMPDIR/rsh
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
# The MPIs' own transports are not under test.
export UCX_TLS=posix,self OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self
export ASAN_OPTIONS=detect_leaks=0
"$hosts/two-hosts.sh" "$@"
