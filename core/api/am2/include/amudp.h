// Active Messages 2, with AMUDP's names and values. docs/am2.md lists where the two differ.
// One thread at a time may make these calls. Each returns AM_OK or an AM_ERR_ code.
#ifndef __AMUDP_H
#define __AMUDP_H

#include <inttypes.h>
#include <nabe/gex_base.h>

NABE_BEGIN_API

#ifndef AMUDP
#define AMUDP 1
#endif
#define AMUDP_LIBRARY_VERSION_MAJOR 3
#define AMUDP_LIBRARY_VERSION_MINOR 21
#define AMUDP_LIBRARY_VERSION_STR "3.21"

#define AM_OK 0
#define AM_ERR_NOT_INIT 1
#define AM_ERR_BAD_ARG 2
#define AM_ERR_RESOURCE 3
#define AM_ERR_NOT_SENT 4
#define AM_ERR_IN_USE 5

// A message that cannot be delivered goes back to its sender's handler 0, which is a
// void (int status, op_t opcode, void* token). The statuses, then the opcodes:
#define EBADARGS 1
#define EBADENTRY 2
#define EBADTAG 3
#define EBADHANDLER 4
#define EBADSEGOFF 5
#define EBADLENGTH 6
#define EBADENDPOINT 7
#define ECONGESTION 8
#define EUNREACHABLE 9
#define EREPLYREJECTED 10

#define AM_REQUEST_M 1
#define AM_REQUEST_IM 2
#define AM_REQUEST_XFER_M 3
#define AM_REPLY_M 4
#define AM_REPLY_IM 5
#define AM_REPLY_XFER_M 6

// The tags with which an endpoint accepts no message, and every message.
#define AM_NONE 0
#define AM_ALL 1

#define AMUDP_MAX_SHORT 16
#define AMUDP_MAX_MEDIUM 65000
#define AMUDP_MAX_LONG 65000
#define AMUDP_MAX_NUMHANDLERS 256
#define AMUDP_INIT_NUMTRANSLATIONS 256
#define AMUDP_MAX_NUMTRANSLATIONS (1U << 20)
#define AMUDP_MAX_SEGLENGTH ((uintptr_t)-1)
#define AM_MaxShort() AMUDP_MAX_SHORT
#define AM_MaxMedium() AMUDP_MAX_MEDIUM
#define AM_MaxLong() AMUDP_MAX_LONG
#define AM_MaxNumHandlers() AMUDP_MAX_NUMHANDLERS

typedef struct amudp_eb* eb_t;
typedef struct amudp_ep* ep_t;
typedef uint64_t tag_t;
typedef uint8_t handler_t;
typedef int op_t;
typedef uint32_t amudp_node_t;
typedef uint64_t amx_tick_t;

// An endpoint's name, which any rank of the job may copy and map.
typedef struct {
  uint32_t _rank;
  uint32_t _endpoint;
} en_t;

typedef enum { AM_NOEVENTS, AM_NOTEMPTY, AM_NUMEVENTMASKS } amudp_eventmask_t;
typedef enum { AM_SEQ, AM_PAR, AM_NUM_BUNDLE_MODES } amudp_bundle_mode_t;
typedef enum { amudp_Short, amudp_Medium, amudp_Long, amudp_NumCategories } amudp_category_t;

#pragma GCC diagnostic push
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
typedef void (*amudp_handler_fn_t)();
#pragma GCC diagnostic pop

// Unless this is zero, a call that returns an error also prints the reason.
extern int AMX_VerboseErrors;
// Programs may set these; nothing reads them.
extern int AMX_SilentMode;
extern int AMUDP_PoliteSync;
extern const char* AMX_ProcessLabel;

void AMX_FatalErr(const char* _format, ...) __attribute__((__noreturn__, __format__(printf, 1, 2)));

// Joins the job, as gex_Client_Init does. Calls nest, and the last AM_Terminate frees every bundle.
int AM_Init(void);
int AM_Terminate(void);

int AM_AllocateBundle(int _mode, eb_t* _bundle);
int AM_FreeBundle(eb_t _bundle);
int AM_AllocateEndpoint(eb_t _bundle, ep_t* _ep, en_t* _name);
int AM_FreeEndpoint(ep_t _ep);
int AM_MoveEndpoint(ep_t _ep, eb_t _from, eb_t _to);
int AMUDP_enEqual(en_t _one, en_t _other);

int AM_MaxSegLength(uintptr_t* _bytes);
int AM_SetSeg(ep_t _ep, void* _address, uintptr_t _bytes);
int AM_GetSeg(ep_t _ep, void** _address, uintptr_t* _bytes);
int AM_SetTag(ep_t _ep, tag_t _tag);
int AM_GetTag(ep_t _ep, tag_t* _tag);

// Translations may change at any time, and there are no resources to reserve.
int AM_Map(ep_t _ep, int _index, en_t _name, tag_t _tag);
int AM_MapAny(ep_t _ep, int* _index, en_t _name, tag_t _tag);
int AM_UnMap(ep_t _ep, int _index);
int AM_GetTranslationInuse(ep_t _ep, int _index);
int AM_GetTranslationTag(ep_t _ep, int _index, tag_t* _tag);
int AM_GetTranslationName(ep_t _ep, int _index, en_t* _name);
int AMUDP_SetTranslationTag(ep_t _ep, int _index, tag_t _tag);
int AM_MaxNumTranslations(int* _count);
int AM_GetNumTranslations(ep_t _ep, int* _count);
int AM_SetNumTranslations(ep_t _ep, int _count);
int AM_SetExpectedResources(ep_t _ep, int _endpoints, int _requests);

int AM_GetNumHandlers(ep_t _ep, int* _count);
int AM_SetNumHandlers(ep_t _ep, int _count);
int AMUDP_SetHandler(ep_t _ep, handler_t _index, amudp_handler_fn_t _function);
int AMUDP_SetHandlerAny(ep_t _ep, handler_t* _index, amudp_handler_fn_t _function);
#define AM_SetHandler(ep, index, function) \
  AMUDP_SetHandler(ep, index, (amudp_handler_fn_t)(void (*)(void))(function))
#define AM_SetHandlerAny(ep, index, function) \
  AMUDP_SetHandlerAny(ep, index, (amudp_handler_fn_t)(void (*)(void))(function))

int AM_Poll(eb_t _bundle);
int AM_SetEventMask(eb_t _bundle, int _mask);
int AM_GetEventMask(eb_t _bundle, int* _mask);
// Sleeps until a message waits for AM_Poll, and clears the mask. It runs no handler.
int AM_WaitSema(eb_t _bundle);

int AM_GetSourceEndpoint(void* _token, en_t* _name);
int AM_GetDestEndpoint(void* _token, ep_t* _ep);
int AM_GetMsgTag(void* _token, tag_t* _tag);
// The source's index in the receiver's translations.
int AMUDP_GetSourceId(void* _token, int* _index);
int AMUDP_GetTokenInfo(void* _token, handler_t* _handler, amudp_category_t* _category,
                       int* _is_request);

// Nothing is retransmitted, squashed, seen out of order or timed, so those fields do not change.
typedef struct {
  uint64_t RequestsSent[amudp_NumCategories], RepliesSent[amudp_NumCategories];
  uint64_t RequestsRetransmitted[amudp_NumCategories], RepliesRetransmitted[amudp_NumCategories];
  uint64_t RepliesSquashed[amudp_NumCategories];
  uint64_t RequestsReceived[amudp_NumCategories], RepliesReceived[amudp_NumCategories];
  uint64_t ReturnedMessages, OutOfOrderRequests, OutOfOrderReplies;
  amx_tick_t RequestMinLatency, RequestMaxLatency, RequestSumLatency;
  // Arguments and payloads; then those with their envelopes.
  uint64_t RequestDataBytesSent[amudp_NumCategories], ReplyDataBytesSent[amudp_NumCategories];
  uint64_t RequestTotalBytesSent[amudp_NumCategories], ReplyTotalBytesSent[amudp_NumCategories];
  uint64_t TotalBytesSent;
} amudp_stats_t;

extern const amudp_stats_t AMUDP_initial_stats;
int AMUDP_GetEndpointStatistics(ep_t _ep, amudp_stats_t* _stats);
int AMUDP_ResetEndpointStatistics(ep_t _ep);
int AMUDP_AggregateStatistics(amudp_stats_t* _sum, const amudp_stats_t* _more);
// `_file` is a FILE*, or null. The text lasts until the next call.
const char* AMUDP_DumpStatistics(void* _file, const amudp_stats_t* _stats, int _of_whole_job);

// The extensions' portable names.
#define amx_handler_fn_t amudp_handler_fn_t
#define amx_category_t amudp_category_t
#define amx_stats_t amudp_stats_t
#define amx_Short amudp_Short
#define amx_Medium amudp_Medium
#define amx_Long amudp_Long
#define AMX_enEqual AMUDP_enEqual
#define AMX_SetTranslationTag AMUDP_SetTranslationTag
#define AMX_GetSourceId AMUDP_GetSourceId
#define AMX_GetTokenInfo AMUDP_GetTokenInfo
#define AMX_initial_stats AMUDP_initial_stats
#define AMX_GetEndpointStatistics AMUDP_GetEndpointStatistics
#define AMX_ResetEndpointStatistics AMUDP_ResetEndpointStatistics
#define AMX_AggregateStatistics AMUDP_AggregateStatistics
#define AMX_DumpStatistics AMUDP_DumpStatistics

NABE_END_API

#include "nabe/am2_sends.h"

#endif
