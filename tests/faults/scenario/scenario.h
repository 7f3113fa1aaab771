// A program that misbehaves on request: `scenario NAME [ARGUMENT...]`. It uses only Nabe's public
// headers, and tells its driver when things happen through the file that SCENARIO_NOTES names.
#pragma once

#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>
#include <gasnetex.h>
#include <signal.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace scenario {

struct Entry {
  Entry(const char* name, void (*run)(), const char* message = nullptr, bool across = false);

  const char* name;
  void (*run)();
  const char* message;  // for a misuse: a regular expression for the report
  bool across;          // and whether the network has a check of its own
  const Entry* next;
};

// Every rank runs the body, and then returns zero from main.
#define SCENARIO(name)                                   \
  void run_##name();                                     \
  const scenario::Entry name##_entry(#name, run_##name); \
  void run_##name()

#define REQUIRE(condition) ((condition) ? (void)0 : scenario::unmet(#condition, __FILE__, __LINE__))
[[noreturn]] void unmet(const char* condition, const char* file, int line);

constexpr size_t kSegment = 1 << 20;
enum Handler : gex_AM_Index_t { kPing = GEX_AM_INDEX_BASE, kPong, kCall, kUnregistered };

inline char** arguments;  // those after the name
inline gex_Client_t client;
inline gex_EP_t endpoint;
inline gex_TM_t world;
inline gex_Rank_t me;
inline gex_Rank_t ranks;
inline void (*on_call)(gex_Token_t);  // what kCall runs, as a request or a reply

inline int number(int index) { return atoi(arguments[index]); }
inline bool is(int index, const char* word) { return strcmp(arguments[index], word) == 0; }

void join_without_segment();
void join();
char* segment_of(gex_Rank_t rank);
void barrier();
// A checked round trip.
void ping(gex_Rank_t rank);
// A checked round of messages, RMA and a reduction.
void communicate();
[[noreturn]] void compute_forever();
[[noreturn]] void wait_forever();

// A second endpoint's segment, in the program's own memory or the library's. Making it is
// collective.
struct OwnSegment {
  explicit OwnSegment(bool in_own_memory = true, gex_MK_t kind = GEX_MK_HOST);
  char* at(gex_Rank_t rank) const;

  gex_EP_t further = nullptr;
  gex_Segment_t segment = nullptr;
  gex_TM_t pair = nullptr;
};

// For device 0.
gex_MK_t device_kind();
// A checked put and get, small and large, in this rank's quarter of that rank's segment.
void visit_device(const OwnSegment& device, gex_Rank_t rank);

void note(const char* key, long long value);
// The moment from which the driver measures.
void mark();
// Returns once the driver has acted on the mark.
void await_driver();
double seconds(clockid_t clock = CLOCK_MONOTONIC);
// Unlike sleep, it outlasts signals.
void rest(double duration);

}  // namespace scenario
