// The launcher table, over PMI-1 and PMI-2.
#include <nabe/plugin.h>

#include "net/boundary.h"
#include "net/pmi/channel.h"
#include "net/pmi/library.h"
#include "net/pmi/records.h"
#include "net/pmi/text.h"
#include "net/pmi/wire.h"

namespace nabe::net::pmi {
namespace {

Store* open_store() {
  const std::string words = variable(kJoinedAs);
  const std::string channel = words.substr(0, words.find(' '));
  const auto launcher = static_cast<pid_t>(std::atoi(words.c_str() + channel.size()));
  if (channel == kSocket) return join_by_socket(launcher, false);
  if (channel == kSlurmSocket) return join_by_socket(launcher, true);
  if (channel == kPort) return join_by_port();
  if (channel == kSlurmLibrary) return join_by_slurms_library();
  if (channel == kCrayLibrary) return join_by_crays_library();
  throw std::runtime_error(std::string(kJoinedAs) + " names no way to reach the launcher");
}

struct Membership {
  Store& store;
  Records records{store};
  bool has_left = false;
};

// Not finalised by a destructor: the launcher must see an exit without leave() as a failure.
Membership* membership = nullptr;

Membership& joined() {
  if (!membership || membership->has_left) throw std::logic_error("this process is in no PMI job");
  return *membership;
}

nabe_plugin_status join(uint32_t* rank, uint32_t* size, nabe_plugin_error* error) {
  return status_of(error, [&] {
    if (!membership) membership = new Membership{*open_store()};
    *rank = joined().store.rank();
    *size = joined().store.size();
    if (*rank >= *size) {
      throw std::runtime_error("the launcher calls this rank " + std::to_string(*rank) + " of " +
                               std::to_string(*size));
    }
  });
}

nabe_plugin_status publish(const void* mine, size_t size, nabe_plugin_error* error) {
  return status_of(error,
                   [&] { joined().records.publish({static_cast<const char*>(mine), size}); });
}

nabe_plugin_status fetch(uint32_t rank, const void** theirs, size_t* size,
                         nabe_plugin_error* error) {
  return status_of(error, [&] {
    const std::string& record = joined().records.fetch(rank);
    *theirs = record.data();
    *size = record.size();
  });
}

// Neither of these can report a failure, and a launcher that is gone needs no telling.
void leave() {
  nabe_plugin_error ignored;
  status_of(&ignored, [] {
    Store& store = joined().store;
    membership->has_left = true;
    store.finalize();
  });
}

void abort_job(int status) {
  nabe_plugin_error ignored;
  status_of(&ignored, [=] { joined().store.abort(status); });
}

}  // namespace
}  // namespace nabe::net::pmi

extern "C" NABE_PLUGIN_EXPORT const nabe_launcher_plugin nabe_launcher_table = {
    .version = NABE_PLUGIN_VERSION,
    .join = nabe::net::pmi::join,
    .publish = nabe::net::pmi::publish,
    .fetch = nabe::net::pmi::fetch,
    .leave = nabe::net::pmi::leave,
    .abort = nabe::net::pmi::abort_job,
};
