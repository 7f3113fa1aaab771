# shellcheck shell=bash
# Ways to build a client against $prefix and run it. The sources are in $here.
: "${here:?}" "${scratch:?}"

flags_of() { PKG_CONFIG_PATH=${prefix:?}/lib/pkgconfig pkg-config "$@"; }

# compile PACKAGE ARGUMENT...
compile() {
  local cflags libs
  read -ra cflags <<<"$(flags_of --cflags "$1")"
  read -ra libs <<<"$(flags_of --libs "$1")"
  cc -Wall -Wextra -Wno-cast-function-type -Werror "${cflags[@]}" "${@:2}" "${libs[@]}"
}

# prints LINE COMMAND...: the job succeeds, and each of its four ranks prints just that line.
prints() {
  local output
  output=$(timeout -k 5 120 "${@:2}")
  same "$(printf '%s\n' "$1"{,,,})" "$output"
}

# runs CONDUIT COMMAND...: as one neighborhood, and as two, which needs the fabric plugin.
runs() {
  prints "$1: 4 of 4 are neighbours" "$prefix/bin/gasnetrun_${1,,}" -n 4 "${@:2}"
  GASNET_PSHM_NODES=4 GASNET_SUPERNODE_MAXSIZE=2 prints "$1: 2 of 4 are neighbours" "${@:2}"
}

# by_pkg_config PACKAGE CONDUIT [SOURCE]
by_pkg_config() {
  compile "$1" "$here/${3:-ring.c}" -o "$scratch/client"
  runs "$2" "$scratch/client"
}

# by_make FRAGMENT CONDUIT [VARIABLE=VALUE...]
by_make() {
  make -Bf "$here/client.mak" FRAGMENT="$1" SOURCE="$here/ring.c" OUTPUT="$scratch/client" "${@:3}"
  runs "$2" "$scratch/client"
}
