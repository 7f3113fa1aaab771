#include <gasnet.h>

#include <algorithm>

#include "core/api/gex/front.h"

using namespace nabe;
using namespace nabe::gex;

struct nabe_value_get {
  gasnet_register_value_t value = 0;
  gex_Event_t event = GEX_EVENT_INVALID;
};

int gasnet_attach(gasnet_handlerentry_t* table, int count, uintptr_t size, uintptr_t /*heap_gap*/) {
  if (!has_started()) return refuse(GASNET_ERR_NOT_INIT, __func__, "called before gasnet_init");
  return refusable(__func__, [&, call = __func__] {
    std::vector<gex_AM_Entry_t> entries(std::max(count, 0));
    for (int i = 0; i < count; ++i)
      entries[i] = {table[i].index, table[i].fnptr, 0, 0, nullptr, nullptr};
    register_handlers(entries, true);
    for (int i = 0; i < count; ++i) {
      if (table[i].index == 0) table[i].index = entries[i].gex_index;
    }
    attach_segment(size, call);
  });
}

void gasnet_QueryGexObjects(gex_Client_t* client_out, gex_EP_t* ep, gex_TM_t* tm,
                            gex_Segment_t* segment) {
  started(__func__);
  give(client_out, &client);
  give(ep, to_ep(context().segments.first_endpoint()));
  give(tm, nabe_world);
  give(segment, to_segment(context().segments.first_endpoint().segment));
}

nabe_value_get* nabe_start_value_get(gasnet_node_t node, void* from, size_t bytes) {
  check_value_size(bytes, "gasnet_get_nb_val");
  auto* get = new nabe_value_get;
  get->event = gasnet_get_nb(&get->value, node, from, bytes);
  return get;
}

gasnet_register_value_t nabe_finish_value_get(nabe_value_get* get) {
  const std::unique_ptr<nabe_value_get> owner(get);
  gex_Event_Wait(get->event);
  return get->value;
}

void gasnet_memset(gasnet_node_t node, void* to, int value, size_t bytes) {
  if (bytes == 0) return;
  char* here = nullptr;
  if (nabe_locate(nabe_world, node, to, bytes, &here)) {
    std::memset(here, value, bytes);
    std::atomic_thread_fence(std::memory_order_release);
    return;
  }
  enter(__func__);
  context().directory.require(Team::target(nabe_world, node, __func__), to, bytes, __func__);
  const std::vector<char> block(std::min(bytes, size_t{1} << 20), static_cast<char>(value));
  for (size_t at = 0; at < bytes; at += block.size()) {
    gasnet_put(node, static_cast<char*>(to) + at, block.data(), std::min(block.size(), bytes - at));
  }
}
