// Bad input and invalid use, each beside the report that it must get. Rank 0 of two does it.
#include <array>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

gex_AD_t domain;
gex_TM_t destroyed;
char* there;  // rank 1's segment
std::array<char, 70000> buffer;
char* const here = buffer.data();
gex_HSL_t lock = GEX_HSL_INITIALIZER;

template <void (*kBody)()>
void commit() {
  on_call = [](gex_Token_t) {};
  join();
  gex_AD_Create(&domain, world, GEX_DT_U64, GEX_OP_ADD | GEX_OP_FADD, 0);
  gex_TM_Split(&destroyed, world, 0, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  gex_TM_Destroy(destroyed, nullptr, 0);
  there = segment_of(1);
  if (me == 0) kBody();
  if (me == 0) ping(1);
  barrier();
}

// Rank 1 calls rank 0's handler.
template <void (*kHandler)(gex_Token_t), bool kAsReply = false>
void commit_in_handler() {
  on_call = [](gex_Token_t token) {
    if (me == 0) return kHandler(token);
    if (kAsReply) gex_AM_ReplyShort0(token, kCall, 0);
  };
  join();
  if (me == (kAsReply ? 0 : 1)) gex_AM_RequestShort0(world, 1 - me, kCall, 0);
  wait_forever();
}

constexpr bool kAcross = true;
constexpr bool kWithin = false;

#define MISUSE(name, across, message, ...) \
  const Entry name##_entry(#name, commit<[] { __VA_ARGS__; }>, message, across)
#define IN_HANDLER(name, across, message, ...)                                                    \
  const Entry name##_entry(                                                                       \
      #name, commit_in_handler<[]([[maybe_unused]] gex_Token_t token) { __VA_ARGS__; }>, message, \
      across)

void add(gex_Rank_t rank, void* word, gex_OP_t op = GEX_OP_ADD) {
  gex_AD_OpNBI_U64(domain, nullptr, rank, word, op, 1, 0, 0);
}

void put_strided(char* to, ptrdiff_t stride, size_t count) {
  const ptrdiff_t packed = 8;
  gex_VIS_StridedPutBlocking(world, 1, to, &stride, here, &packed, 8, &count, 1, 0);
}

gex_AM_SrcDesc_t prepare(size_t size) {
  return gex_AM_PrepareRequestMedium(world, 1, nullptr, size, size, nullptr, 0, 0);
}

void reduce(gex_DT_t type, size_t size, gex_OP_t op) {
  gex_Coll_ReduceToAllNB(world, here, here, type, size, 1, op, nullptr, nullptr, 0);
}

MISUSE(unknown_handler, kAcross, "rank 1: rank 0 sent .* to handler 131, which is not registered",
       gex_AM_RequestShort0(world, 1, kUnregistered, 0));
MISUSE(reserved_handler, kWithin, "rank 0: gex_AM_RequestShort.*handler 2 .* 128 to 255",
       gex_AM_RequestShort0(world, 1, 2, 0));
MISUSE(wrong_arguments, kAcross, "rank 1: rank 0 sent .*2 arg.* handler 130 .call.*registered for",
       gex_AM_RequestShort2(world, 1, kCall, 0, 1, 2));
MISUSE(unknown_rank, kWithin, "rank 0: gex_AM_RequestShort.*no rank 2 in a team of 2",
       gex_AM_RequestShort0(world, 2, kCall, 0));
MISUSE(negative_rank, kWithin, "rank 0: gex_RMA_PutBlocking: .*no rank -1 in a team of 2",
       gex_RMA_PutBlocking(world, -1, there, here, 8, 0));
MISUSE(null_team, kWithin, "rank 0: gex_RMA_GetBlocking: the team is null",
       gex_RMA_GetBlocking(nullptr, here, 1, there, 8, 0));
MISUSE(null_team_in_request, kWithin, "rank 0: gex_AM_RequestShort.*the team is null",
       gex_AM_RequestShort0(nullptr, 1, kCall, 0));
MISUSE(destroyed_team, kWithin, "rank 0: gex_Coll_BarrierNB: the team has been destroyed",
       gex_Coll_BarrierNB(destroyed, 0));
MISUSE(destroying_the_job, kWithin, "gex_TM_Destroy: the job's own team cannot be destroyed",
       gex_TM_Destroy(world, nullptr, 0));
MISUSE(oversized_medium, kAcross, "gex_AM_RequestMedium.*65417 bytes is over the limit of 65416",
       gex_AM_RequestMedium0(world, 1, kPing, here, 65417, GEX_EVENT_NOW, 0));
MISUSE(oversized_long, kWithin, "gex_AM_RequestLong.*over the limit of 2147483647",
       gex_AM_RequestLong0(world, 1, kPing, here, size_t{1} << 31, there, GEX_EVENT_NOW, 0));
MISUSE(oversized_prepare, kWithin, "gex_AM_PrepareRequestMedium: .*70000 bytes, over .*65416",
       prepare(70000));
MISUSE(oversized_commit, kAcross, "gex_AM_CommitRequestMedium.*65 bytes .* the 64 bytes",
       gex_AM_CommitRequestMedium0(prepare(64), kPing, 65));
MISUSE(second_commit, kWithin, "gex_AM_CommitRequestMedium.*or has been used",
       gex_AM_SrcDesc_t draft = prepare(8);
       gex_AM_CancelRequestMedium(draft, 0); gex_AM_CommitRequestMedium0(draft, kPing, 8));
MISUSE(poll_after_prepare, kWithin, "gasnet_AMPoll: not allowed between a Prepare and its Commit",
       prepare(8);
       gasnet_AMPoll());
MISUSE(put_past_segment, kAcross,
       "rank 0: gex_RMA_PutBlocking: 8 bytes at 0x[0-9a-f]+ end 4 bytes past rank 1's segment "
       ".0x[0-9a-f]+, .1 MiB",
       gex_RMA_PutBlocking(world, 1, there + kSegment - 4, here, 8, 0));
MISUSE(get_before_segment, kAcross, "gex_RMA_GetNBI: 8 bytes .* start 1 byte before rank 1's",
       gex_RMA_GetNBI(world, here, 1, there - 1, 8, 0));
MISUSE(put_to_private_memory, kWithin, "gex_RMA_PutNB: .* lie outside rank 1's segment",
       gex_RMA_PutNB(world, 1, here, here, 8, GEX_EVENT_NOW, 0));
MISUSE(negative_size, kAcross, "gex_RMA_PutBlocking: 18446744073709551608 bytes .* past rank 1's",
       gex_RMA_PutBlocking(world, 1, there + 16, here, number(0) - 8, 0));
MISUSE(long_past_segment, kAcross, "gex_AM_RequestLong.* end 1 byte past rank 1's segment",
       gex_AM_RequestLong0(world, 1, kPing, here, 9, there + kSegment - 8, GEX_EVENT_NOW, 0));
MISUSE(oversized_value, kWithin, "gex_RMA_GetBlockingVal: a value has at most 8 bytes, not 9",
       gex_RMA_GetBlockingVal(world, 1, there, 9, 0));
MISUSE(stride_past_segment, kAcross, "gex_VIS_StridedPut.* past rank 1's segment",
       put_strided(there, kSegment / 2, 3));
MISUSE(stride_before_segment, kAcross, "gex_VIS_StridedPut.* before rank 1's segment",
       put_strided(there + 8, -16, 2));
MISUSE(stride_that_wraps, kWithin, "gex_VIS_StridedPut.* rank 1's segment",
       put_strided(there, PTRDIFF_MIN, 3));
MISUSE(unequal_vectors, kWithin, "gex_VIS_VectorPut.*different numbers of bytes",
       const gex_Memvec_t to = {there, 8};
       const gex_Memvec_t from = {here, 9};
       gex_VIS_VectorPutBlocking(world, 1, 1, &to, 1, &from, 0));
MISUSE(lone_piece_past_segment, kWithin, "gex_VIS_VectorPut.* end 1 byte past rank 1's segment",
       const gex_Memvec_t to = {there + kSegment - 7, 8};
       const gex_Memvec_t from = {here, 8};
       gex_VIS_VectorPutBlocking(world, 1, 1, &to, 1, &from, 0));
MISUSE(index_past_segment, kWithin, "gex_VIS_IndexedGet.* end 1 byte past rank 1's segment",
       void* const to[] = {here, here + 3};
       void* const from[] = {there + kSegment - 3, there + kSegment - 2};
       gex_VIS_IndexedGetBlocking(world, 2, to, 3, 1, 2, from, 3, 0));
MISUSE(type_outside_domain, kAcross, "gex_AD_OpNBI.*created for GEX_DT_U64, not GEX_DT_I32",
       gex_AD_OpNBI_I32(domain, nullptr, 1, there, GEX_OP_ADD, 1, 0, 0));
MISUSE(operation_outside_domain, kAcross, "gex_AD_OpNBI.*GEX_OP_XOR is not one of the domain's",
       add(1, there, GEX_OP_XOR));
MISUSE(misaligned_atomic, kAcross, "gex_AD_OpNBI.*is not aligned to 8 bytes", add(1, there + 4));
MISUSE(atomic_past_segment, kAcross, "gex_AD_OpNBI.* past rank 1's segment",
       add(1, there + kSegment));
MISUSE(atomic_on_unknown_rank, kWithin, "gex_AD_OpNBI.*no rank 2", add(2, there));
MISUSE(fetch_without_result, kWithin, "gex_AD_OpNBI.*GEX_OP_FADD needs a place for its result",
       add(1, there, GEX_OP_FADD));
MISUSE(bitwise_domain_of_floats, kWithin, "gex_AD_Create: GEX_OP_AND is no atomic operation on",
       gex_AD_Create(&domain, world, GEX_DT_DBL, GEX_OP_AND, 0));
MISUSE(unknown_root, kWithin, "gex_Coll_BroadcastNB: the root is rank 2, but the team has 2",
       gex_Coll_BroadcastNB(world, 2, here, here, 8, 0));
MISUSE(wrong_element_size, kWithin, "gex_Coll_ReduceToAllNB: .*GEX_DT_U64 cannot have 4 bytes",
       reduce(GEX_DT_U64, 4, GEX_OP_ADD));
MISUSE(bitwise_reduction_of_floats, kWithin, "GEX_OP_XOR on GEX_DT_FLT is no reduction",
       reduce(GEX_DT_FLT, 4, GEX_OP_XOR));
MISUSE(reduction_without_function, kWithin, "GEX_OP_USER needs a function",
       reduce(GEX_DT_USER, 4, GEX_OP_USER));
MISUSE(wait_without_notify, kWithin, "gasnet_barrier_wait: there was no gasnet_barrier_notify",
       gasnet_barrier_wait(0, 0));
MISUSE(waiting_for_no_op, kWithin, "gex_Event_Wait: 0x1 is no event",
       gex_Event_Wait(GEX_EVENT_NO_OP));
MISUSE(nested_access_regions, kWithin, "gex_NBI_BeginAccessRegion: .*they do not nest",
       gex_NBI_BeginAccessRegion(0);
       gex_NBI_BeginAccessRegion(0));
MISUSE(second_lock, kWithin, "gex_HSL_Lock: this thread already holds", gex_HSL_Lock(&lock);
       gex_HSL_Lock(&lock));
MISUSE(request_under_lock, kWithin, "gex_AM_RequestShort.*while holding a handler-safe lock",
       gex_HSL_Lock(&lock);
       gex_AM_RequestShort0(world, 1, kCall, 0));

IN_HANDLER(second_reply, kAcross, "rank 0: gex_AM_ReplyMedium.*handler 130 has already replied",
           gex_AM_ReplyShort0(token, kCall, 0);
           gex_AM_ReplyMedium0(token, kPong, here, 0, GEX_EVENT_NOW, 0));
IN_HANDLER(request_from_handler, kAcross, "rank 0: gex_AM_RequestShort.*not allowed in a handler",
           gex_AM_RequestShort0(world, 1, kCall, 0));
IN_HANDLER(barrier_in_handler, kWithin, "gex_Coll_BarrierNB: not allowed in a handler", barrier());
IN_HANDLER(handler_keeps_lock, kWithin, "a handler returned while holding a handler-safe lock",
           gex_HSL_Lock(&lock));

const Entry reply_to_reply(
    "reply_to_reply",
    commit_in_handler<[](gex_Token_t token) { gex_AM_ReplyShort0(token, kCall, 0); }, true>,
    "rank 0: gex_AM_ReplyShort.*a reply handler may not reply", kAcross);
const Entry poll_before_init(
    "poll_before_init", [] { gasnet_AMPoll(); }, "gasnet_AMPoll: called before gex_Client_Init");
const Entry put_before_attach(
    "put_before_attach",
    [] {
      join_without_segment();
      if (me == 0) gex_RMA_PutBlocking(world, 1, here, here, 8, 0);
      barrier();
    },
    "gex_RMA_PutBlocking: rank 1 has no segment; attach", kAcross);

// Where the specification has an error code, the job goes on.
SCENARIO(refusals) {
  join();
  gex_AM_Entry_t taken = {kCall, abort, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 0, nullptr, ""};
  REQUIRE(gex_EP_RegisterHandlers(endpoint, &taken, 1) == GASNET_ERR_BAD_ARG);
  gex_Segment_t segment = nullptr;
  REQUIRE(gex_Segment_Attach(&segment, world, kSegment) == GASNET_ERR_BAD_ARG);
  REQUIRE(gex_Segment_Create(&segment, client, nullptr, size_t{1} << 50, GEX_MK_HOST, 0) ==
          GASNET_ERR_RESOURCE);
  gex_EP_t extra = nullptr;
  int result = GASNET_OK;
  while (result == GASNET_OK) result = gex_EP_Create(&extra, client, GEX_EP_CAPABILITY_RMA, 0);
  REQUIRE(result == GASNET_ERR_RESOURCE);
  communicate();
}

}  // namespace
}  // namespace scenario
