#include "core/transport/network/offers.h"

#include <algorithm>

#include "core/base/machine.h"
#include "net/loader.h"

namespace nabe::network {

Offer Offer::better(const Offer& a, const Offer& b) {
  return std::ranges::min(a, b, {}, [](const Offer& offer) {
    return std::tuple(offer.rank == kNoRank, -static_cast<int>(offer.grade), offer.plugin_order,
                      offer.rank);
  });
}

Offers::Offers(Rank me, std::vector<std::string> plugins, std::vector<std::string> folders,
               bool loopback_only)
    : me_(me),
      plugins_(std::move(plugins)),
      folders_(std::move(folders)),
      loopback_only_(loopback_only) {}

const Offers::Survey& Offers::survey(const std::string& plugin) {
  const auto [entry, is_new] = surveys_.try_emplace(plugin);
  Survey& found = entry->second;
  if (!is_new) return found;
  try {
    found.table = net::load_network(plugin, folders_).table;
  } catch (const net::LoadError& error) {
    found.load_error = error.what();
    return found;
  }
  const auto note = [](void* owner, const char* provider, const char* passed_over) {
    Survey& notes = *static_cast<Survey*>(owner);
    if (passed_over) {
      notes.passed_over.emplace_back(provider, passed_over);
    } else {
      notes.usable.emplace_back(provider);
    }
  };
  nabe_plugin_error error = {};
  if (found.table->survey(loopback_only_, note, &found, &error) != NABE_PLUGIN_OK)
    throw std::runtime_error(std::string("no usable network provider: ") + error.text);
  return found;
}

Offer Offers::best() {
  Offer best;
  for (uint32_t order = 0; order < plugins_.size(); ++order) {
    const bool could_be_bettered =
        !loopback_only_ && best.grade != NABE_NET_TUNED && has_rdma_card();
    if (best.rank != kNoRank && !could_be_bettered) break;
    const std::string& plugin = plugins_[order];
    const Survey& found = survey(plugin);
    for (const std::string& provider : found.usable) {
      if (struck_.contains({plugin, provider})) continue;
      const auto grade = found.table->grade;
      best = Offer::better(best, {me_, grade ? grade(provider.c_str()) : NABE_NET_SOFTWARE, order,
                                  FixedText<64>(plugin), FixedText<64>(provider)});
      break;
    }
  }
  return best;
}

const nabe_net_plugin* Offers::plugin_for(const Offer& offer, std::string& why_not) {
  if (!std::ranges::contains(plugins_, offer.plugin.str())) {
    why_not = "its settings ask for the plugin " + plugins_[0];
    return nullptr;
  }
  const Survey& found = survey(offer.plugin.str());
  const std::string provider = offer.provider.str();
  if (std::ranges::contains(found.usable, provider)) return found.table;
  why_not = found.table ? "it is not offered there" : found.load_error;
  for (const auto& [name, reason] : found.passed_over) {
    if (name == provider || provider.starts_with(name + ";")) why_not = reason;
  }
  return nullptr;
}

std::string Offers::why_none() const {
  const Survey& first = surveys_.at(plugins_[0]);
  if (!first.table) return first.load_error;
  std::map<std::string, std::string> names_by_reason;
  for (const auto& [name, reason] : first.passed_over) {
    std::string& names = names_by_reason[reason];
    names.append(names.empty() ? "" : ", ").append(name);
  }
  std::string text = "no usable network provider";
  for (const auto& [reason, names] : names_by_reason)
    text += format_text("; %s: %s", names.c_str(), reason.c_str());
  return text;
}

}  // namespace nabe::network
