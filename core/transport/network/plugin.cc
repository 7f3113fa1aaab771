#include "core/transport/network/plugin.h"

#include <algorithm>
#include <bit>

#include "core/base/fail.h"
#include "core/base/machine.h"
#include "core/transport/network/offers.h"
#include "core/transport/network/packet.h"
#include "net/loader.h"

namespace nabe::network {
namespace {

// Why a provider does not open on some rank: the lowest, once all have been merged.
struct Objection {
  static Objection first(const Objection& a, const Objection& b) { return a.rank < b.rank ? a : b; }

  Rank rank = kNoRank;
  FixedText<600> text = {};
};

}  // namespace

Plugin::Plugin(Job& job, const LocalCpus& local, const nabe_net_events& events,
               std::function<void()> peer_found)
    : job_(job), ip_(job.ip().text()), cpus_(local.sets.size()) {
  std::ranges::transform(local.sets, cpus_.begin(),
                         [](const CpuSet& set) { return std::bit_cast<nabe_net_cpus>(set); });
  options_ = {.provider = nullptr,
              .peers = job.size(),
              .loopback_only = job.layout().loopback_suffices,
              .packet_size = kMaxPacket,
              .events = events,
              .ip = ip_.c_str(),
              .first_port = job.settings().ports.first,
              .last_port = job.settings().ports.last,
              .host_cpus = cpus_.data(),
              .host_ranks = static_cast<uint32_t>(cpus_.size()),
              .host_index = local.mine};
  open_best(job);
  addresses_ = std::make_shared<AddressBook>(job, info_, std::move(peer_found));
}

Plugin::Plugin(const Plugin& first, const nabe_net_events& events)
    : job_(first.job_),
      plugin_(first.plugin_),
      plugin_name_(first.plugin_name_),
      provider_(first.provider_),
      grade_(first.grade_),
      options_(first.options_),
      addresses_(first.addresses_) {
  options_.events = events;
  if (plugin_->open(&options_, &net_, &info_, &error_) != NABE_PLUGIN_OK)
    throw std::runtime_error(format_text("%s; lower NABE_ENDPOINT_NETWORKS", error_.text));
}

// All ranks try the best provider that any of them offers, until one opens on all.
void Plugin::open_best(Job& job) {
  Offers offers(job.rank(), network_plugins(job.settings()), job.plugin_folders(),
                options_.loopback_only);
  for (std::string setbacks;;) {
    const Offer offer = job.agree(offers.best(), Offer::better);
    if (offer.rank == kNoRank) {
      throw std::runtime_error(setbacks.empty() ? offers.why_none()
                                                : "no usable network provider: " + setbacks);
    }
    plugin_name_ = offer.plugin.str();
    provider_ = offer.provider.str();
    grade_ = offer.grade;
    options_.provider = provider_.c_str();
    info_ = {};
    std::string why_not;
    plugin_ = offers.plugin_for(offer, why_not);
    for_devices_ = plugin_ ? net::device_table_of(plugin_) : nullptr;
    if (for_devices_) for_devices_->want_devices(job.settings().gpudirect);
    const bool opened =
        plugin_ && plugin_->open(&options_, &net_, &info_, &error_) == NABE_PLUGIN_OK;

    const std::string name =
        format_text("provider %s of plugin %s", provider_.c_str(), plugin_name_.c_str());
    const FixedText<600> text(format_text("%s does not open on rank %u (%s): %s", name.c_str(),
                                          job.rank(), host_name().c_str(),
                                          plugin_ ? error_.text : why_not.c_str()));
    const Objection objection =
        job.agree(Objection{opened ? kNoRank : job.rank(), text}, Objection::first);
    if (objection.rank == kNoRank) {
      if (!setbacks.empty() && job.rank() == 0)
        print_line(format_text("using %s, because %s", name.c_str(), setbacks.c_str()));
      return;
    }
    if (opened) close();
    offers.strike_out(offer);
    setbacks += (setbacks.empty() ? "" : "; ") + objection.text.str();
  }
}

uint64_t Plugin::add_peer(Rank rank) {
  if (const auto known = peers_.find(rank); known != peers_.end()) return known->second;
  uint64_t peer = NABE_NET_NO_PEER;
  if (polling_) return peer;
  const void* address = guarded(nullptr, [&] { return addresses_->find(rank); });
  if (!address) return peer;
  if (plugin_->add_peer(net_, address, &peer, &error_) != NABE_PLUGIN_OK)
    fail(nullptr, "cannot reach %s: %s", describe(rank).c_str(), error_.text);
  peers_.emplace(rank, peer);
  return peer;
}

bool Plugin::send(uint64_t peer, std::span<const std::byte> packet) {
  return !polling_ &&
         accepted(plugin_->send(net_, peer, packet.data(), packet.size(), &error_), peer);
}

bool Plugin::write(uint64_t peer, nabe_net_key key, uint64_t offset,
                   std::span<const std::byte> from, void* cookie) {
  return accepted(
      plugin_->write(net_, peer, key, offset, from.data(), from.size(), cookie, &error_), peer);
}

bool Plugin::read(uint64_t peer, nabe_net_key key, uint64_t offset, std::span<std::byte> to,
                  void* cookie) {
  return accepted(plugin_->read(net_, peer, key, offset, to.data(), to.size(), cookie, &error_),
                  peer);
}

Window Plugin::expose(std::span<std::byte> memory, bool writable, std::optional<int> device) {
  if (device && !for_devices_) return {.refusal = "the plugin has no table for device memory"};
  nabe_net_window* handle = nullptr;
  nabe_net_key key = {};
  const nabe_plugin_status status =
      device
          ? for_devices_->expose(net_, NABE_DEVICE_CUDA, *device, memory.data(), memory.size(),
                                 &handle, &key, &error_)
          : plugin_->expose(net_, memory.data(), memory.size(), writable, &handle, &key, &error_);
  return status == NABE_PLUGIN_OK ? Window{key, {handle, {}}} : Window{.refusal = error_.text};
}

unsigned Plugin::poll() {
  polling_ = true;
  const unsigned events = plugin_->poll(net_);
  polling_ = false;
  return events;
}

bool Plugin::accepted(nabe_plugin_status status, uint64_t peer) const {
  if (status == NABE_PLUGIN_FAILED) report(peer, error_.text);
  return status != NABE_PLUGIN_AGAIN;
}

void Plugin::report(uint64_t peer, const char* why) const {
  const HostState& host_state = job_.host_state();
  if (host_state.turns_out_to_be_ending()) return;
  const auto known = std::ranges::find(peers_, peer, &std::pair<const Rank, uint64_t>::second);
  if (known == peers_.end()) fail(nullptr, "provider %s failed: %s", provider_.c_str(), why);
  // Nothing is lost if this rank has left, and so only answers, and the peer no longer exists.
  const RankState* record = host_state.find(known->first);
  if (job_.record().phase == Phase::kGone && record && record->ended) return;
  fail(nullptr, "cannot reach %s: %s", describe(known->first).c_str(), why);
}

std::string Plugin::describe(Rank rank) const {
  const std::string address = addresses_->text_of(rank);
  if (address.empty()) {
    return job_.placement().leaders[job_.layout().neighborhoods.part_of(rank)].contact().name();
  }
  return format_text("rank %u at %s through provider %s", rank, address.c_str(), provider_.c_str());
}

}  // namespace nabe::network
