// The providers that this rank could use, from every plugin that it may load, and why not others.
// A plugin after the first is loaded only where it could make a difference.
#pragma once

#include <nabe/plugin.h>

#include <map>
#include <set>

#include "core/base/settings.h"
#include "core/launch/host/host_state.h"

namespace nabe::network {

// It travels between ranks as it is.
struct Offer {
  // Of two, the one to try first.
  static Offer better(const Offer& a, const Offer& b);

  Rank rank = kNoRank;  // that made it; none if there is no offer
  nabe_net_grade grade = NABE_NET_SOFTWARE;
  uint32_t plugin_order = 0;
  FixedText<64> plugin = {};
  FixedText<64> provider = {};
};

// Its calls throw if a plugin's survey fails, as it does for a misspelt setting.
class Offers {
 public:
  Offers(Rank me, std::vector<std::string> plugins, std::vector<std::string> folders,
         bool loopback_only);

  // The best that has not been struck out.
  Offer best();
  void strike_out(const Offer& offer) { struck_.emplace(offer.plugin.str(), offer.provider.str()); }
  // The plugin that has another rank's offer here; or null, and the reason.
  const nabe_net_plugin* plugin_for(const Offer& offer, std::string& why_not);
  // For when there never was an offer.
  std::string why_none() const;

 private:
  struct Survey {
    const nabe_net_plugin* table = nullptr;
    std::string load_error;
    std::vector<std::string> usable;
    std::vector<std::pair<std::string, std::string>> passed_over;  // each with the reason
  };

  const Survey& survey(const std::string& plugin);

  Rank me_;
  std::vector<std::string> plugins_;
  std::vector<std::string> folders_;
  bool loopback_only_;
  std::map<std::string, Survey> surveys_;
  std::set<std::pair<std::string, std::string>> struck_;
};

}  // namespace nabe::network
