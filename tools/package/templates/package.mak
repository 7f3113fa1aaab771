# @DESCRIPTION@. Include this file, then:
#   $(@G@_CC) $(@G@_CPPFLAGS) $(@G@_CFLAGS) -c program.c
#   $(@G@_LD) $(@G@_LDFLAGS) program.o $(@G@_LIBS) -o program
# The MANUAL_ variables are yours to set.

GASNET_PREFIX := $(realpath $(dir $(realpath $(lastword $(MAKEFILE_LIST))))@UP@)

@G@_CC = @CC@
@G@_CXX = @CXX@
@G@_LD = @CC@

@G@_DEFINES = @DEFINES@ $(MANUAL_DEFINES)
@G@_INCLUDES = -I$(GASNET_PREFIX)/include
@G@_OPT_CFLAGS = @OPTIMISE@
@G@_OPT_CXXFLAGS = @OPTIMISE@
@G@_MISC_CFLAGS =
@G@_MISC_CXXFLAGS =
@G@_MISC_CPPFLAGS =
@G@_MISC_CXXCPPFLAGS =

@G@_CFLAGS = $(@G@_OPT_CFLAGS) $(@G@_MISC_CFLAGS) $(MANUAL_CFLAGS)
@G@_CXXFLAGS = $(@G@_OPT_CXXFLAGS) $(@G@_MISC_CXXFLAGS) $(MANUAL_CXXFLAGS)
@G@_CPPFLAGS = $(@G@_MISC_CPPFLAGS) $(@G@_DEFINES) $(@G@_INCLUDES)
@G@_CXXCPPFLAGS = $(@G@_MISC_CXXCPPFLAGS) $(@G@_DEFINES) $(@G@_INCLUDES)

@G@_LIBDIRS = -L$(GASNET_PREFIX)/lib
@G@_LDFLAGS = -Wl,-rpath,$(GASNET_PREFIX)/lib -rdynamic $(MANUAL_LDFLAGS)
@G@_LIBS = $(@G@_LIBDIRS) @LIBS@ $(MANUAL_LIBS)
