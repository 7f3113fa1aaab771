# make -f client.mak FRAGMENT=PREFIX/include/smp-conduit/smp-seq.mak SOURCE=ring.c OUTPUT=ring
include $(FRAGMENT)

$(OUTPUT): $(SOURCE)
	$(GASNET_CC) $(GASNET_CPPFLAGS) $(GASNET_CFLAGS) -c $< -o $@.o
	$(GASNET_LD) $(GASNET_LDFLAGS) $@.o $(GASNET_LIBS) -o $@
