#include "core/link/network.h"

#include <algorithm>
#include <map>

#include "core/job/fail.h"
#include "core/link/packet.h"
#include "net/loader.h"

namespace nabe::link {
namespace {

using namespace std::chrono_literals;

// A peer's death shows here first; whoever watches that peer has the better message.
constexpr auto kTimeForBetterNews = 300ms;

struct Survey {
  std::string usable = " ";                        // each name, then a space
  std::map<std::string, std::string> passed_over;  // names, by the reason
};

using Providers = FixedText<192>;

// The first of rank 0's that everyone has.
std::string choose_provider(Rank ranks, const std::function<Providers(Rank)>& list_of) {
  const std::string first = list_of(0).str();
  Rank lacking = 0;
  for (size_t start = 0, end = 0; (end = first.find(' ', start + 1)) != std::string::npos;
       start = end) {
    const std::string word = first.substr(start, end - start + 1);
    lacking = 0;
    while (lacking < ranks && list_of(lacking).str().find(word) != std::string::npos) ++lacking;
    if (lacking == ranks) return std::string(trim(word));
  }
  throw std::runtime_error(
      format_text("no network provider is usable on every rank: rank 0 has%sand rank %u has%s(see "
                  "FI_PROVIDER)",
                  first.c_str(), lacking, list_of(lacking).str().c_str()));
}

}  // namespace

Network::Network(Job& job, const nabe_net_events& events)
    : plugin_(net::load_network(
                  job.settings().plugin,
                  plugin_folders(job.settings(), job.roster().facts().plugin_folder.str()))
                  .table) {
  agree_on_provider(job);
  nabe_net_options options = {};
  options.provider = provider_.c_str();
  options.peers = job.size();
  options.loopback_only = job.layout().loopback_suffices;
  options.packet_size = kMaxPacket;
  options.events = events;
  if (plugin_->open(&options, &net_, &info_, &error_) != NABE_PLUGIN_OK) {
    throw std::runtime_error("cannot open provider " + provider_ + ": " + error_.text);
  }
  addresses_.fill(
      job.exchange()(Address{std::to_array(info_.address), FixedText<96>(info_.address_text)}));
}

void Network::agree_on_provider(Job& job) {
  Survey survey;
  const auto note = [](void* owner, const char* provider, const char* passed_over) {
    Survey& notes = *static_cast<Survey*>(owner);
    if (passed_over) {
      std::string& names = notes.passed_over[passed_over];
      names.append(names.empty() ? "" : ", ").append(provider);
    } else {
      notes.usable += std::string(provider) + " ";
    }
  };
  if (plugin_->survey(job.layout().loopback_suffices, note, &survey, &error_) != NABE_PLUGIN_OK) {
    throw std::runtime_error(std::string("no usable network provider: ") + error_.text);
  }
  if (survey.usable == " ") {
    std::string text = "no usable network provider";
    for (const auto& [reason, names] : survey.passed_over)
      text += format_text("; %s: %s", names.c_str(), reason.c_str());
    throw std::runtime_error(text);
  }

  const Rank leader = job.layout().neighborhoods.mates()[0];
  const auto list_of = job.exchange()(Providers(survey.usable));
  const Providers choice(job.rank() == leader ? choose_provider(job.size(), list_of) : "");
  provider_ = job.exchange()(choice)(leader).str();
}

uint64_t Network::add_peer(Rank rank) {
  uint64_t peer = 0;
  if (plugin_->add_peer(net_, addresses_.rows()[rank].bytes.data(), &peer, &error_) !=
      NABE_PLUGIN_OK) {
    fail(nullptr, "cannot reach %s: %s", describe(rank).c_str(), error_.text);
  }
  peers_.emplace_back(peer, rank);
  return peer;
}

bool Network::send(uint64_t peer, std::span<const std::byte> packet) {
  return accepted(plugin_->send(net_, peer, packet.data(), packet.size(), &error_), peer);
}

bool Network::write(uint64_t peer, nabe_net_key key, uint64_t offset,
                    std::span<const std::byte> from, void* cookie) {
  return accepted(
      plugin_->write(net_, peer, key, offset, from.data(), from.size(), cookie, &error_), peer);
}

bool Network::read(uint64_t peer, nabe_net_key key, uint64_t offset, std::span<std::byte> to,
                   void* cookie) {
  return accepted(plugin_->read(net_, peer, key, offset, to.data(), to.size(), cookie, &error_),
                  peer);
}

nabe_net_window* Network::expose(std::span<std::byte> memory, bool writable, nabe_net_key& key) {
  nabe_net_window* window = nullptr;
  if (plugin_->expose(net_, memory.data(), memory.size(), writable, &window, &key, &error_) !=
      NABE_PLUGIN_OK) {
    fail(nullptr, "provider %s cannot register %s (see ulimit -l): %s", provider_.c_str(),
         format_bytes(memory.size()).c_str(), error_.text);
  }
  return window;
}

bool Network::accepted(nabe_plugin_status status, uint64_t peer) const {
  if (status == NABE_PLUGIN_FAILED) report(peer, error_.text);
  return status != NABE_PLUGIN_AGAIN;
}

void Network::report(uint64_t peer, const char* why) const {
  const Roster& roster = job().roster();
  for (Stopwatch waited; waited.elapsed() < kTimeForBetterNews;) {
    if (roster.verdict() || roster.await_finish(10ms)) return;
  }
  const auto known = std::ranges::find(peers_, peer, &std::pair<uint64_t, Rank>::first);
  if (known == peers_.end()) fail(nullptr, "provider %s failed: %s", provider_.c_str(), why);
  // Nothing is lost if this rank has left, and so only answers, and the peer no longer exists.
  const Record* record = roster.find(known->second);
  if (job().record().phase == Phase::kGone && record && record->ended) return;
  fail(nullptr, "cannot reach %s: %s", describe(known->second).c_str(), why);
}

std::string Network::describe(Rank rank) const {
  return format_text("rank %u at %s through provider %s", rank,
                     addresses_.rows()[rank].text.str().c_str(), provider_.c_str());
}

}  // namespace nabe::link
