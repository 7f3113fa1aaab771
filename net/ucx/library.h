// UCX's functions, as pointers that hide the library's own names. UCX is loaded at run time, not
// linked, because its constructor patches the C library and takes signals unless told otherwise.
// Every pointer is null until load_library() has returned.
#pragma once

#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>
#include <uct/api/uct.h>

#include <memory>

#include "net/process_state.h"

// clang-format off
#define NABE_UCX_FUNCTIONS(each) \
  each(ucp_am_send_nbx) each(ucp_cleanup) each(ucp_context_query) each(ucp_ep_close_nbx) \
  each(ucp_ep_create) each(ucp_ep_flush_nbx) each(ucp_ep_rkey_unpack) each(ucp_get_nbx) \
  each(ucp_get_version) each(ucp_init_version) each(ucp_mem_map) each(ucp_mem_unmap) \
  each(ucp_put_nbx) each(ucp_request_free) each(ucp_rkey_buffer_release) each(ucp_rkey_destroy) \
  each(ucp_rkey_pack) each(ucp_worker_arm) each(ucp_worker_create) each(ucp_worker_destroy) \
  each(ucp_worker_get_efd) each(ucp_worker_progress) each(ucp_worker_query) \
  each(ucp_worker_release_address) each(ucp_worker_set_am_recv_handler) \
  each(ucs_log_push_handler) each(ucs_status_string) each(uct_component_query) \
  each(uct_config_release) each(uct_md_close) each(uct_md_config_read) each(uct_md_open) \
  each(uct_md_query_tl_resources) each(uct_query_components) each(uct_release_component_list) \
  each(uct_release_tl_resource_list)
// clang-format on

namespace nabe::net::ucx {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the second is a name that is being declared
#define NABE_UCX_DECLARE(name) inline decltype(&::name) name = nullptr;
NABE_UCX_FUNCTIONS(NABE_UCX_DECLARE)
#undef NABE_UCX_DECLARE

// Call it before anything that may open a device: it also sets what UCX reads then. Throws if UCX
// is missing.
void load_library(SavedProcessState& state);

template <auto& kRelease>
struct Release {
  void operator()(auto* object) const { kRelease(object); }
};

template <class Object, auto& kRelease>
using Owned = std::unique_ptr<Object, Release<kRelease>>;

}  // namespace nabe::net::ucx
