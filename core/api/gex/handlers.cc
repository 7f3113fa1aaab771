#include <bitset>
#include <mutex>

#include "core/api/gex/front.h"
#include "core/ops/am/safe_lock.h"

using namespace nabe;
using namespace nabe::gex;

namespace {

static_assert(GEX_AM_INDEX_BASE == am::kFirstClientHandler && GEX_FLAG_AM_SHORT == am::kShort &&
              GEX_FLAG_AM_MEDIUM == am::kMedium && GEX_FLAG_AM_LONG == am::kLong &&
              GEX_FLAG_AM_REQUEST == am::kRequest && GEX_FLAG_AM_REPLY == am::kReply);
static_assert(sizeof(gex_HSL_t) >= sizeof(am::SafeLock));

constexpr unsigned kIndices = 256;
constinit std::array<gex_AM_Entry_t, kIndices> entries = {};

am::SafeLock& lock_of(gex_HSL_t* lock, const char* call) {
  return object<am::SafeLock>(lock, "lock", call);
}

[[noreturn]] void reject(size_t position, const gex_AM_Entry_t& entry, const std::string& problem) {
  const std::string name = entry.gex_name ? format_text(" (%s)", entry.gex_name) : "";
  throw Refusal(Refusal::kBadArgument,
                format_text("entry %zu%s %s", position, name.c_str(), problem.c_str()));
}

void check_entry(size_t position, const gex_AM_Entry_t& entry, bool any_shape) {
  if (!entry.gex_fnptr) reject(position, entry, "has no function");
  if (entry.gex_index != 0 && entry.gex_index < GEX_AM_INDEX_BASE) {
    reject(position, entry,
           format_text("has index %u; it must be 0, or from 128 to 255", entry.gex_index));
  }
  if (any_shape) return;
  if (entry.gex_nargs > am::kMaxArgs) {
    reject(position, entry, format_text("has %u arguments, over the limit of 16", entry.gex_nargs));
  }
  const bool is_short = entry.gex_flags & GEX_FLAG_AM_SHORT;
  if (is_short == ((entry.gex_flags & GEX_FLAG_AM_MEDLONG) != 0) ||
      !(entry.gex_flags & GEX_FLAG_AM_REQREP)) {
    reject(position, entry,
           "needs one of GEX_FLAG_AM_SHORT, _MEDIUM, _LONG and _MEDLONG, and one of _REQUEST, "
           "_REPLY and _REQREP");
  }
}

}  // namespace

void gex::register_handlers(std::span<gex_AM_Entry_t> table, bool any_shape) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::bitset<kIndices> taken;
  for (unsigned index = 0; index < kIndices; ++index)
    taken[index] = context().handlers.taken(index);
  for (size_t i = 0; i < table.size(); ++i) {
    const unsigned index = table[i].gex_index;
    check_entry(i, table[i], any_shape);
    if (index != 0 && taken[index])
      reject(i, table[i], format_text("has index %u, which is in use", index));
    taken[index] = true;
  }
  const size_t wanted = std::ranges::count(table, 0, &gex_AM_Entry_t::gex_index);
  if ((taken >> GEX_AM_INDEX_BASE).count() + wanted > kIndices - GEX_AM_INDEX_BASE) {
    throw Refusal(Refusal::kResource, "that would make more than 128 handlers, which is the limit");
  }

  unsigned highest = kIndices - 1;
  for (gex_AM_Entry_t& entry : table) {
    if (entry.gex_index == 0) {
      while (taken[highest]) --highest;
      entry.gex_index = highest--;
    }
    entries[entry.gex_index] = entry;
    context().handlers.add(
        entry.gex_index,
        {entry.gex_fnptr,
         static_cast<uint8_t>((any_shape ? ~0U : entry.gex_flags) & am::kAnyTraits),
         any_shape ? std::nullopt : std::optional(entry.gex_nargs), entry.gex_name});
  }
}

void gex::fail_handler_index(unsigned index, const char* call) {
  fail(call, "handler %u is not the program's, which are from 128 to 255%s", index,
       index == 0 ? "; use the index that registration wrote into the table" : "");
}

int gex_EP_RegisterHandlers(gex_EP_t ep, gex_AM_Entry_t* table, size_t count) {
  return refusable(__func__, [&, call = __func__] {
    started(call);
    endpoint_of(ep, call);  // a rank's endpoints share one table
    register_handlers({table, count}, false);
  });
}

gex_TI_t gex_Token_Info(gex_Token_t token, gex_Token_Info_t* info, gex_TI_t /*wanted*/) {
  const am::Tag tag = object<am::Token>(token, "token", __func__).tag;
  *info = {tag.source(), to_ep(context().segments.endpoint(tag.ends().to)), &entries[tag.handler()],
           (tag.traits() & am::kRequest) != 0, (tag.traits() & am::kLong) != 0};
  return GEX_TI_ALL;
}

void gex_HSL_Init(gex_HSL_t* lock) { new (&lock_of(lock, __func__)) am::SafeLock; }

void gex_HSL_Destroy(gex_HSL_t* lock) {
  if (lock_of(lock, __func__).held()) fail(__func__, "the lock is held");
}

void gex_HSL_Lock(gex_HSL_t* lock) { lock_of(lock, __func__).lock(__func__); }
void gex_HSL_Unlock(gex_HSL_t* lock) { lock_of(lock, __func__).unlock(__func__); }
int gex_HSL_Trylock(gex_HSL_t* lock) {
  return lock_of(lock, __func__).try_lock(__func__) ? GASNET_OK : GASNET_ERR_NOT_READY;
}
