// The GASNet release that Nabe stands in for, and the constants of the machine.
// Only macros. UPC++'s configure reads the first mention of each EX version below as text, so
// those two stay plain numbers.
#ifndef NABE_GASNET_CONFIG_H_
#define NABE_GASNET_CONFIG_H_

#define GEX_SPEC_VERSION_MAJOR 0
#define GEX_SPEC_VERSION_MINOR 19
#define GASNET_SPEC_VERSION_MAJOR 1
#define GASNET_SPEC_VERSION_MINOR 8
#define GASNETT_SPEC_VERSION_MAJOR 1
#define GASNETT_SPEC_VERSION_MINOR 20

#define GASNET_RELEASE_VERSION_MAJOR 2025
#define GASNET_RELEASE_VERSION_MINOR 8
#define GASNET_RELEASE_VERSION_PATCH 0
#define GASNETT_RELEASE_VERSION_MAJOR GASNET_RELEASE_VERSION_MAJOR
#define GASNETT_RELEASE_VERSION_MINOR GASNET_RELEASE_VERSION_MINOR
#define GASNETT_RELEASE_VERSION_PATCH GASNET_RELEASE_VERSION_PATCH

#if defined(__linux__) && defined(__x86_64__)
#define GASNETT_SYSTEM_TUPLE "x86_64-pc-linux-gnu"
#define GASNETT_CACHE_LINE_BYTES 64
#define GASNETT_PAGESHIFT 12
#define GASNETT_PAGESIZE 4096
#elif defined(__linux__) && defined(__aarch64__)
// Lines and pages vary between Arm64 systems; every smaller size divides these.
#define GASNETT_SYSTEM_TUPLE "aarch64-unknown-linux-gnu"
#define GASNETT_CACHE_LINE_BYTES 128
#define GASNETT_PAGESHIFT 16
#define GASNETT_PAGESIZE 65536
#else
#error "Nabe runs on Linux, on x86-64 and Arm64"
#endif
#define GASNET_PAGESIZE GASNETT_PAGESIZE

#endif  // NABE_GASNET_CONFIG_H_
