#!/bin/bash
# assemble.sh OUTPUT VERSION GCC FILE...: lays the built files out as a prefix, adds what build
# systems look for, and writes it as a reproducible tar file. No file in it names the prefix.
set -euo pipefail
umask 022
# Programs link with the compiler that built the library, whose libstdc++ it needs.
output=$1 version=$2 cc=$3
shift 3
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

readonly gasnet_version=2025.8.0 upcxx=share/nabe/upcxx
readonly system_libs='-lstdc++ -ltbb -lpthread -ldl -lm'

# link TARGET NAME: both are paths within the prefix.
link() {
  mkdir -p "$(dirname "$root/$2")"
  ln -sr "$root/$1" "$root/$2"
}

# fill TEMPLATE PATH KEY=VALUE...: replaces each @KEY@. G begins the names of variables.
fill() {
  local text path=$root/$2 pair
  text=$(<"$templates/$1")
  shift 2
  for pair in "$@" G=GASNET "CC=$cc" "CXX=${cc%gcc*}g++${cc##*gcc}"; do
    text=${text//"@${pair%%=*}@"/"${pair#*=}"}
  done
  mkdir -p "$(dirname "$path")"
  printf '%s\n' "$text" >"$path"
}

# package NAME KEY=VALUE...
package() { fill package.pc "lib/pkgconfig/$1.pc" "NAME=$1" "${@:2}"; }

for file; do
  name=${file##*/}
  case $file in
    */templates/*) templates=${file%/*} ;;
    */upcxx/config.status) install -D "$file" "$root/$upcxx/$name" ;;
    */upcxx/*) install -Dm644 "$file" "$root/$upcxx/$name" ;;
    *.cmake) install -Dm644 "$file" "$root/lib/cmake/Nabe/$name" ;;
    */run-shape) install -D "$file" "$root/lib/cmake/Nabe/testing/$name" ;;
    *tools/testing/*) install -Dm644 "$file" "$root/lib/cmake/Nabe/testing/$name" ;;
    */include/*) install -Dm644 "$file" "$root/include/${file##*/include/}" ;;
    *.h | *.hpp) install -Dm644 "$file" "$root/include/nabe/$name" ;;
    *.a | *.so) install -Dm644 "$file" "$root/lib/$name" ;;
    */libnabe.so.*) install -Dm644 "$file" "$root/lib/$name" && soname=$name ;;
    */nabe) install -D "$file" "$root/bin/$name" ;;
    *) echo "assemble.sh: no place for $file" >&2 && exit 1 ;;
  esac
done

link "lib/$soname" lib/libnabe.so
package nabe 'DESCRIPTION=The Nabe communication runtime' "VERSION=$version" DEFINES= OPTIMISE= \
  LIBS=-lnabe
fill NabeConfig.cmake lib/cmake/Nabe/NabeConfig.cmake "SONAME=$soname" \
  "SYSTEM_LIBS=${system_libs// /;}"
fill NabeConfigVersion.cmake lib/cmake/Nabe/NabeConfigVersion.cmake "VERSION=$version"

# GASNet's names all lead to the static library.
for conduit in smp ofi; do
  link bin/nabe "bin/gasnetrun_$conduit"
  for mode in seq par; do
    name=gasnet-$conduit-$mode
    mak=$conduit-conduit/$conduit-$mode.mak
    defines="-D_GNU_SOURCE=1 -DGASNET_${mode^^}"
    if [[ $conduit == ofi ]]; then defines+=' -DGASNET_CONDUIT_OFI'; fi
    values=("DESCRIPTION=Nabe $version as GASNet-EX's $conduit-conduit, in $mode mode"
      "VERSION=$gasnet_version" "DEFINES=$defines" OPTIMISE=-O3 "LIBS=-l$name $system_libs")
    link lib/libnabe.a "lib/lib$name.a"
    package "$name" "${values[@]}"
    fill package.mak "include/$mak" UP=../.. "${values[@]}"
    fill upcxx.mak "$upcxx/$mak" "MAK=$mak"
  done
  link bin/nabe "$upcxx/bin/gasnetrun_$conduit"
done
link include/gasnet_config.h "$upcxx/gasnet_config.h"

for mode in seq:SINGLE par:SAFE; do
  name=gasnet_tools-${mode%:*}
  values=("DESCRIPTION=Nabe $version as the GASNet tools, in ${mode%:*} mode" G=GASNETTOOLS
    "VERSION=$gasnet_version" "DEFINES=-D_GNU_SOURCE=1 -DGASNETT_THREAD_${mode#*:}" OPTIMISE=-O3
    "LIBS=-l$name $system_libs")
  link lib/libnabe.a "lib/lib$name.a"
  package "$name" "${values[@]}"
  fill package.mak "include/$name.mak" UP=.. "${values[@]}"
done

link lib/libnabe.a lib/libamudp.a
package amudp "DESCRIPTION=Nabe $version as AMUDP, the AM-2 interface" "VERSION=$version" \
  DEFINES=-DAMUDP OPTIMISE=-O3 "LIBS=-lamudp $system_libs"

touch "$root/share/nabe/files"
find "$root" ! -type d -printf '%P\n' | LC_ALL=C sort >"$root/share/nabe/files"
tar -C "$root" -cf "$output" --sort=name --mtime=2025-01-01Z --owner=0 --group=0 --numeric-owner \
  bin include lib share
