#!/bin/bash
# wrap.sh TREE.tar FOLDER: writes the installed tree into FOLDER as a tarball and as a Debian
# package, and prints their names.
set -euo pipefail
umask 022
mkdir -p "$2"
out=$(realpath -- "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{debian,deb/{usr,DEBIAN}}
tar -xf "$1" -C "$work/deb/usr"
cd "$work"

version=$(sed -n 's/^Version: //p' deb/usr/lib/pkgconfig/nabe.pc)
architecture=$(dpkg --print-architecture)
name=nabe-$version-linux-$(uname -m)
tar -C deb -czf "$out/$name.tar.gz" --sort=name --owner=0 --group=0 --transform "s,^usr,$name,S" usr

# The packages that hold what the given files link to. GCC 16 and its libraries may be in none.
needs() { dpkg-shlibdeps -O --warnings=0 --ignore-missing-info "$@" | sed 's/^shlibs:Depends=//'; }
touch debian/control
depends=$(needs deb/usr/bin/nabe deb/usr/lib/libnabe.so)
recommends=$(needs deb/usr/lib/libnabe-*.so | tr , '\n' | grep -E 'fabric|pmix' | paste -sd,)
recommends+=', libucx0' # its plugin loads it by name

# Linking the static library takes the development package of oneTBB.
cat >deb/DEBIAN/control <<EOF
Package: nabe
Version: $version
Architecture: $architecture
Maintainer: The Nabe project
Installed-Size: $(du -sk deb/usr | cut -f1)
Depends: $depends, libtbb-dev
Recommends: ${recommends# }, pkgconf
Suggests: libgmock-dev, openmpi-bin
Section: libdevel
Priority: optional
Description: communication runtime, source-compatible with GASNet-EX
 Active messages, remote memory access, atomics and collectives, over shared
 memory within a host and libfabric between hosts.
EOF
echo 'activate-noawait ldconfig' >deb/DEBIAN/triggers
deb=$out/nabe_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build deb "$deb" >/dev/null
printf '%s\n' "$out/$name.tar.gz" "$deb"
