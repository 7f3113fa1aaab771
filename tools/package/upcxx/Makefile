# The targets that UPC++ makes in a GASNet build tree. Nabe is already built, so only `install`
# has work: it copies Nabe into UPC++'s prefix, where UPC++ expects its GASNet.
nabe := $(realpath $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../../..)

all clean: ; @:

install:
	mkdir -p '$(DESTDIR)$(prefix)'
	cd '$(nabe)' && xargs -a share/nabe/files cp -P --parents --remove-destination -t '$(DESTDIR)$(prefix)'
	for mak in *-conduit/*.mak; do grep ^GASNET_ $$mak >>'$(DESTDIR)$(prefix)'/include/$$mak; done

.PHONY: all clean install
