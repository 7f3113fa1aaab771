#!/bin/bash
# prefix_test.sh TREE.tar: what clients rely on in an installed Nabe.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/install/checks.sh
. "$here/checks.sh"
# shellcheck source=tests/install/clients.sh
. "$here/clients.sh"
prefix=$scratch/prefix
mkdir "$prefix" && tar -xf "$1" -C "$prefix" || exit

# headers_compile_alone PATTERN COMPILER OPTION...
headers_compile_alone() {
  local header headers
  headers=$(find "$prefix/include" -name "$1" -printf '%P\n' | grep .)
  for header in $headers; do
    printf '#include <%s>\nint main(void) { return 0; }\n' "$header" |
      "${@:2}" -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" -
  done
}

exports_only_the_api() {
  local library=$prefix/lib/libnabe.so
  readelf -d "$library" | grep -F "soname: [$(readlink "$library")]"
  nm -D --defined-only --extern-only --format=just-symbols "$library" >"$scratch/exported"
  grep -qx gasnet_set_waitmode "$scratch/exported"
  # No C++ name is exported, and every C name that the static library defines for programs is.
  same "" "$(grep -vE '^(gex_|gasnet|nabe_|AM_|AMX_|AMUDP_)' "$scratch/exported")"
  same "" "$(readelf -sW "$prefix/lib/libnabe.a" |
    awk '$5 != "LOCAL" && $6 == "DEFAULT" && $7 != "UND" && $8 !~ /^_[Z_]/ { print $8 }' |
    grep -vxFf "$scratch/exported")"
}

only_plugins_need_the_network_libraries() {
  same "" "$(ldd "$prefix"/{bin/nabe,lib/libnabe.so} | grep -E 'fabric|pmix|libucp')"
}

is_whole() {
  same "" "$(find "$prefix" -xtype l -o -lname '/*')"
  same "$(cd "$prefix" && find . ! -type d -printf '%P\n' | LC_ALL=C sort)" \
    "$(<"$prefix/share/nabe/files")"
  "$prefix/bin/nabe" --version | grep -wF "$(flags_of --modversion nabe)"
}

# upcxx-run reads this from the executable.
names_its_conduit() {
  by_pkg_config "gasnet-$1-$2" "${1^^}"
  grep -aqF "\$GASNetConduitName: ${1^^} \$" "$scratch/client"
  grep -aqF "\$GASNetThreadModel: GASNET_${2^^} \$" "$scratch/client"
}

# Caffeine finds the prefix from the first word, and links with only the -L and -l words.
suits_caffeine() {
  local libs
  read -ra libs <<<"$(flags_of --variable=GASNET_LIBS gasnet-ofi-seq)"
  test -r "$(dirname "${libs[0]#-L}")/include/gasnetex.h"
  same "" "$(printf '%s\n' "${libs[@]}" | grep -v '^-[Ll]')"
  same "$(realpath "$(flags_of --variable=GASNET_CC gasnet-ofi-seq)")" "$(realpath "$(command -v gcc)")"
}

# handlers_need_no_cast COMPILER [OPTION...]
handlers_need_no_cast() {
  "$@" -Wall -Werror -fsyntax-only -I"$prefix/include" -xc - <<'END'
#include <gasnet.h>
static void ping(gex_Token_t token, gex_AM_Arg_t arg) { (void)token, (void)arg; }
gex_AM_Entry_t table[] = {{0, ping, 0, 1, 0, 0}, {0, (gex_AM_Fn_t)ping, 0, 1, 0, 0}};
gasnet_handlerentry_t older_table[] = {{0, ping}};
END
}

# UPC++ would take every rank for a neighbour if it saw GASNET_CONDUIT_SMP.
suits_upcxx() {
  cp -rs "$prefix/share/nabe/upcxx" "$scratch/upcxx"
  cd "$scratch/upcxx"
  grep -m1 EX_SPEC_VERSION_MINOR gasnet_config.h | grep -q ' 19$'
  echo '@CONDUITS@ @CXX_FAMILY@@EXESUFFIX@' >template
  CONFIG_FILES=filled:$PWD/template ./config.status
  same 'smp GNU' "$(<filled)"
  echo 'ALL_CONDUITS = smp udp ofi' >gasnet.mak
  CONFIG_FILES=filled:$PWD/template ./config.status
  same 'smp ofi GNU' "$(<filled)"

  make -C smp-conduit smp-seq.mak
  make all install prefix="$scratch/gasnet.opt"
  grep -q -- '-include cstdint -fno-lifetime-dse' "$scratch/gasnet.opt/include/smp-conduit/smp-par.mak"
  printf '#include <gasnet.h>\n#if GASNET_CONDUIT_SMP\n#error all local\n#endif\n' >probe.h
  by_make smp-conduit/smp-par.mak SMP MANUAL_CFLAGS='-include probe.h'
  prefix=$scratch/gasnet.opt
  by_make "$prefix/include/smp-conduit/smp-seq.mak" SMP MANUAL_CFLAGS='-include probe.h'
}

# Later releases of UPC++ paste these expansions into a header that includes none of GASNet's.
macros_expand_to_plain_cxx() {
  printf '%s\n' '#include <gasnetex.h>' 'CUT' \
    'GASNETT_NEVER_INLINE(f,) GASNETT_NORETURN GASNETT_COLD void f();' \
    'GASNETT_PURE GASNETT_HOT int g(); GASNETT_CONST int h();' \
    'int i(int x) { gasnett_spinloop_hint(); if (GASNETT_PREDICT_TRUE(x)) return GASNET_MAXEPS;' \
    '  gasneti_builtin_unreachable(); }' |
    g++ -E -P -xc++ -I"$prefix/include" - | sed '0,/^CUT$/d' | grep . |
    g++ -Wall -Werror -fsyntax-only -xc++ -
}

suits_realm() {
  compile gasnet-ofi-par -shared -fPIC -Wl,-z,defs "$here/like_realm.c" -o "$scratch/realm.so"
  cc "$here/load.c" -o "$scratch/load"
  runs OFI "$scratch/load" "$scratch/realm.so"
}

# Legion's CMake module includes the tools' fragment after the conduit's.
tools_stand_alone() {
  printf '#include <gasnet_tools.h>\nint main(void) { return gasnett_cpu_count() < 1; }\n' \
    >"$scratch/tools.c"
  compile gasnet_tools-seq "$scratch/tools.c" -o "$scratch/tools"
  "$scratch/tools"
  by_make "$prefix/include/ofi-conduit/ofi-par.mak $prefix/include/gasnet_tools-par.mak" OFI \
    "MANUAL_CFLAGS=\$(GASNETTOOLS_INCLUDES)"
}

# hosted_by_mpi IMPLEMENTATION OPTION...: on subsets of its ranks, and then on all.
hosted_by_mpi() {
  local flags
  read -ra flags <<<"$(flags_of --cflags --libs nabe)"
  "mpicc.$1" -Wall -Wextra -Werror tools/examples/mpi_host.c "${flags[@]}" -o "$scratch/host"
  same $'all ranks: a job of 5\neven ranks: a job of 3\nodd ranks: a job of 2' \
    "$(GASNET_SUPERNODE_MAXSIZE=2 timeout 100 "mpiexec.$1" "${@:2}" -n 5 "$scratch/host" | sort)"
}

amudp_links() {
  printf '#include <amudp.h>\nint main(void) { return !AMUDP || AM_Init() || AM_Terminate(); }\n' \
    >"$scratch/am2.c"
  compile amudp "$scratch/am2.c" -o "$scratch/am2"
  "$scratch/am2"
}

for compiler in gcc clang-22; do
  check "each header is C99 to $compiler" headers_compile_alone '*.h' "$compiler" -xc -std=c99
  check "each header is C23 to $compiler" headers_compile_alone '*.h' "$compiler" -xc -std=c23
  for dialect in gnu17 gnu23; do
    check "a handler needs no cast in $dialect" handlers_need_no_cast "$compiler" -std=$dialect
  done
  check "each header is C++11 to $compiler" \
    headers_compile_alone '*.h' "$compiler" -xc++ -std=c++11
  check "each C++ header is C++20 to $compiler" \
    headers_compile_alone '*.hpp' "$compiler" -xc++ -std=c++20
done
check 'the tree is whole, and knows its version' is_whole
check 'the shared library has a SONAME and exports only the API' exports_only_the_api
check 'only plugins need libfabric, UCX and PMIx' only_plugins_need_the_network_libraries
for conduit in smp ofi; do
  for mode in seq par; do
    check "gasnet-$conduit-$mode runs, and names itself" names_its_conduit "$conduit" "$mode"
  done
done
check 'nabe.pc gives the shared library' by_pkg_config nabe SMP
check 'the tools have packages of their own' tools_stand_alone
check 'amudp.pc defines AMUDP, and links' amudp_links
check "the variables suit Caffeine's installer" suits_caffeine
check "share/nabe/upcxx passes for a build tree" suits_upcxx
check 'the macros that UPC++ copies need no header' macros_expand_to_plain_cxx
check 'a client like Chapel runs' by_pkg_config gasnet-ofi-par OFI like_chapel.c
check 'a client like Realm runs' suits_realm
OMPI_MCA_btl=vader,self OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo \
  check 'Open MPI hosts jobs' hosted_by_mpi openmpi --allow-run-as-root --oversubscribe
UCX_TLS=sm,self check 'MPICH hosts jobs' hosted_by_mpi mpich -iface lo -hosts 127.0.0.1
finish
