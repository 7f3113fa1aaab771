#include "net/fabric/providers.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "net/fabric/traits.h"
#include "net/fabric/tuning.h"

namespace nabe::net::fabric {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// What the job and the user ask for.
struct Wishes {
  bool loopback_only;
  std::string providers = variable("FI_PROVIDER");

  bool asked_for(std::string_view layer) const {
    return !providers.starts_with('^') && names(providers, layer);
  }

  // Then looking for hardware, which can take a tenth of a second, is skipped.
  bool only_tcp() const { return loopback_only && providers.empty(); }

  // Why the provider is not used although it may have a device; or nothing.
  std::string unasked(const std::string& name) const {
    const Traits traits = Traits::of(name);
    if (traits.only_on_request && !asked_for(traits.only_on_request)) {
      return std::string("it is used only when FI_PROVIDER names ") + traits.only_on_request;
    }
    const bool needless =
        loopback_only && !traits.tcp && !asked_for(name.substr(0, name.find(';')));
    return needless ? "a job on one host uses TCP on 127.0.0.1" : "";
  }

  // Why libfabric offered nothing from a provider that it has.
  std::string why_absent(const std::string& name) const {
    const bool excluded = providers.starts_with('^') ? names(providers.substr(1), name)
                                                     : !providers.empty() && !asked_for(name);
    if (excluded) return "excluded, as FI_PROVIDER is \"" + providers + "\"";
    if (std::string why = unasked(name); !why.empty()) return why;
    return "it has no device here for reliable messages, reads and writes";
  }
};

void consider(Handle<fi_info> offer, const Wishes& wishes, std::vector<Provider>& providers) {
  const std::string name = public_name(offer->fabric_attr->prov_name);
  auto known = std::ranges::find(providers, name, &Provider::name);
  if (known == providers.end()) known = providers.insert(known, {name, {}, ""});
  std::string objection = wishes.unasked(name);
  if (const char* flaw = objection_to(*offer); flaw && objection.empty()) objection = flaw;
  if (objection.empty()) {
    known->offers.push_back(std::move(offer));
  } else if (known->passed_over.empty()) {
    known->passed_over = objection;
  }
}

void add_unfit(const Wishes& wishes, std::vector<Provider>& providers) {
  for (const std::string& name : built_in_providers()) {
    const auto has_it = [&](const Provider& known) { return names(known.name, name); };
    if (std::ranges::none_of(providers, has_it)) {
      providers.push_back({name, {}, wishes.why_absent(name)});
    }
  }
  const auto verbs = std::ranges::find_if(providers, [](const Provider& provider) {
    return Traits::of(provider.name).verbs && !provider.offers.empty();
  });
  if (verbs != providers.end()) {
    auto [name, why] = other_size_of(verbs->name);
    providers.push_back({std::move(name), {}, std::move(why)});
  }
  if (providers.empty() && !wishes.providers.empty()) {
    providers.push_back({wishes.providers,
                         {},
                         "FI_PROVIDER is \"" + wishes.providers +
                             "\", which leaves none of this libfabric's providers"});
  }
}

}  // namespace

std::vector<Provider> rank_providers(bool loopback_only) {
  const Wishes wishes{loopback_only};
  std::vector<Provider> providers;
  const auto ask = [&](const char* name) {
    for (Handle<fi_info>& offer : offers_of(name)) consider(std::move(offer), wishes, providers);
  };
  if (wishes.only_tcp()) {
    ask("net");
    ask("tcp");
  } else {
    ask(nullptr);
  }
  add_unfit(wishes, providers);
  // libfabric's own order breaks ties.
  std::ranges::stable_sort(providers, {}, [](const Provider& provider) {
    const Traits traits = Traits::of(provider.name);
    return std::tuple(provider.offers.empty(), -static_cast<int>(traits.grade),
                      traits.only_on_request != nullptr, traits.tcp && traits.rxm);
  });
  return providers;
}

}  // namespace nabe::net::fabric
