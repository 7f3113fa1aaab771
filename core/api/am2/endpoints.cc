// Bundles and endpoints: their lifetime, tags, segments and handlers.
#include <algorithm>
#include <cstdarg>

#include "core/api/am2/front.h"
#include "core/api/gex/front.h"

int AMX_VerboseErrors = 1;
int AMX_SilentMode = 0;
int AMUDP_PoliteSync = 0;
const char* AMX_ProcessLabel = nullptr;

using namespace nabe;
using namespace nabe::am2;

namespace {

unsigned initializations = 0;

// Never destroyed, since the program's exit handlers may call AM_Terminate.
std::vector<eb_t>& bundles() {
  static auto* all = new std::vector<eb_t>;
  return *all;
}

std::array<char, 1024> formatted(const char* format, va_list args) {
  std::array<char, 1024> text;
  std::vsnprintf(text.data(), text.size(), format, args);
  return text;
}

void arrive(am::Token* token, std::byte* body, size_t size) {
  context().am2.arrive(*token, body, size);
}

// The poll that runs a handler still uses its bundle and its endpoint.
bool may_free(const char* call) {
  return !in_handler() ||
         !refuse(AM_ERR_IN_USE, call, "a handler may not free a bundle or an endpoint");
}

}  // namespace

int am2::refuse(int code, const char* call, const char* format, ...) {
  va_list args;
  va_start(args, format);
  if (AMX_VerboseErrors) warn(call, formatted(format, args).data());
  va_end(args);
  return code;
}

void AMX_FatalErr(const char* format, ...) {
  va_list args;
  va_start(args, format);
  const auto text = formatted(format, args);
  va_end(args);
  const std::string_view line = text.data();
  fail(nullptr, "%.*s", static_cast<int>(line.size() - line.ends_with('\n')), line.data());
}

int am2::initialize(const char* call, uint32_t ranks) {
  if (has_started() && context().polling_threads != 0) {
    return refuse(AM_ERR_RESOURCE, call, "AM-2 cannot run beside NABE_POLLING_THREADS; unset it");
  }
  if (!has_started()) gex::start_client("AMUDP", 0, false, call, ranks);
  if (!context().handlers.taken(am::kAm2Handler)) {
    context().handlers.add(am::kAm2Handler,
                           {reinterpret_cast<am::Function>(arrive),
                            am::kMedium | am::kRequest | am::kReply, std::nullopt, "AM-2"});
    context().when_left([] {
      while (initializations != 0) AM_Terminate();
    });
  }
  ++initializations;
  return AM_OK;
}

int AM_Init() { return initialize(__func__, 0); }

int AM_Terminate() {
  if (initializations == 0) return refuse(AM_ERR_NOT_INIT, __func__, "called before AM_Init");
  if (!may_free(__func__)) return AM_ERR_IN_USE;
  if (--initializations == 0) {
    while (!bundles().empty()) AM_FreeBundle(bundles().back());
  }
  return AM_OK;
}

int AM_AllocateBundle(int mode, eb_t* bundle) {
  if (initializations == 0) return refuse(AM_ERR_NOT_INIT, __func__, "called before AM_Init");
  if (!given(__func__, bundle)) return AM_ERR_BAD_ARG;
  if (mode != AM_SEQ) {
    return refuse(mode == AM_PAR ? AM_ERR_RESOURCE : AM_ERR_BAD_ARG, __func__,
                  "the only mode is AM_SEQ; threads must take turns");
  }
  *bundle = bundles().emplace_back(new amudp_eb);
  return AM_OK;
}

int AM_FreeBundle(eb_t bundle) {
  if (!may_free(__func__)) return AM_ERR_IN_USE;
  if (std::erase(bundles(), bundle) == 0) {
    return refuse(AM_ERR_BAD_ARG, __func__, "the bundle is null, or has been freed");
  }
  while (!bundle->endpoints.empty()) AM_FreeEndpoint(static_cast<ep_t>(bundle->endpoints.back()));
  if (context().am2.served == bundle) context().am2.serve(nullptr);
  delete bundle;
  return AM_OK;
}

int AM_AllocateEndpoint(eb_t bundle, ep_t* ep, en_t* name) {
  if (!given(__func__, bundle, ep, name)) return AM_ERR_BAD_ARG;
  auto created = std::make_unique<amudp_ep>();
  created->on_returned = on_returned;
  if (!context().am2.add(*created, *bundle))
    return refuse(AM_ERR_RESOURCE, __func__, "this rank has 65535 endpoints, which is the limit");
  *name = {context().directory.me(), created->id};
  *ep = created.release();
  return AM_OK;
}

int AM_FreeEndpoint(ep_t ep) {
  if (!given(__func__, ep)) return AM_ERR_BAD_ARG;
  if (!may_free(__func__)) return AM_ERR_IN_USE;
  context().am2.remove(*ep);
  delete ep;
  return AM_OK;
}

int AM_MoveEndpoint(ep_t ep, eb_t from, eb_t to) {
  if (!given(__func__, ep, from, to)) return AM_ERR_BAD_ARG;
  if (std::erase(from->endpoints, ep) == 0) {
    return refuse(AM_ERR_RESOURCE, __func__,
                  "the endpoint is not in the bundle that it is to leave");
  }
  to->endpoints.push_back(ep);
  ep->bundle = to;
  return AM_OK;
}

int AMUDP_enEqual(en_t one, en_t other) {
  return one._rank == other._rank && one._endpoint == other._endpoint;
}

int AM_MaxSegLength(uintptr_t* bytes) {
  if (!given(__func__, bytes)) return AM_ERR_BAD_ARG;
  *bytes = AMUDP_MAX_SEGLENGTH;
  return AM_OK;
}

int AM_SetSeg(ep_t ep, void* address, uintptr_t bytes) {
  if (!given(__func__, ep)) return AM_ERR_BAD_ARG;
  ep->segment = {reinterpret_cast<uintptr_t>(address), bytes};
  return AM_OK;
}

int AM_GetSeg(ep_t ep, void** address, uintptr_t* bytes) {
  if (!given(__func__, ep, address, bytes)) return AM_ERR_BAD_ARG;
  *address = reinterpret_cast<void*>(ep->segment.base);
  *bytes = ep->segment.size;
  return AM_OK;
}

int AM_SetTag(ep_t ep, tag_t tag) {
  if (!given(__func__, ep)) return AM_ERR_BAD_ARG;
  ep->tag = tag;
  return AM_OK;
}

int AM_GetTag(ep_t ep, tag_t* tag) {
  if (!given(__func__, ep, tag)) return AM_ERR_BAD_ARG;
  *tag = ep->tag;
  return AM_OK;
}

int AM_GetNumHandlers(ep_t ep, int* count) {
  if (!given(__func__, ep, count)) return AM_ERR_BAD_ARG;
  *count = AMUDP_MAX_NUMHANDLERS;
  return AM_OK;
}

int AM_SetNumHandlers(ep_t ep, int count) {
  if (!given(__func__, ep)) return AM_ERR_BAD_ARG;
  if (count >= 0 && count <= AMUDP_MAX_NUMHANDLERS) return AM_OK;
  return refuse(AM_ERR_RESOURCE, __func__, "an endpoint has 256 handlers, not %d", count);
}

int AMUDP_SetHandler(ep_t ep, handler_t index, amudp_handler_fn_t function) {
  if (!given("AM_SetHandler", ep, function)) return AM_ERR_BAD_ARG;
  ep->handlers[index] = reinterpret_cast<am::Function>(function);
  return AM_OK;
}

int AMUDP_SetHandlerAny(ep_t ep, handler_t* index, amudp_handler_fn_t function) {
  constexpr const char* kCall = "AM_SetHandlerAny";
  if (!given(kCall, ep, index, function)) return AM_ERR_BAD_ARG;
  auto* free = std::find(ep->handlers.begin() + 1, ep->handlers.end(), nullptr);
  if (free == ep->handlers.end()) return refuse(AM_ERR_RESOURCE, kCall, "all 255 are in use");
  *free = reinterpret_cast<am::Function>(function);
  *index = free - ep->handlers.begin();
  return AM_OK;
}
