// The choice among cards and the wording of errors, on made-up offers and a made-up queue.
#include <arpa/inet.h>
#include <gmock/gmock.h>

#include <cstring>

#include "net/fabric/completion_error.h"
#include "net/fabric/device_access.h"
#include "net/fabric/placement.h"
#include "net/fabric/traits.h"

namespace nabe::net::fabric {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class Item>
Item* zeroed() {
  return static_cast<Item*>(std::calloc(1, sizeof(Item)));
}

// A card that libfabric can copy and free. It does neither, so that it outlives every offer.
struct Nic {
  explicit Nic(std::string card, size_t gigabits = 100, std::string kind = "InfiniBand")
      : name(std::move(card)), type(std::move(kind)) {
    operations.size = sizeof operations;
    operations.close = [](fid*) { return 0; };
    operations.control = [](fid* self, int, void* copy) {
      *static_cast<fid**>(copy) = self;
      return 0;
    };
    device.name = name.data();
    link.speed = gigabits * 1'000'000'000;
    link.state = FI_LINK_UP;
    link.network_type = type.data();
    nic.fid.ops = &operations;
    nic.device_attr = &device;
    nic.link_attr = &link;
  }
  Nic(const Nic&) = delete;

  Handle<fi_info> offer(const char* provider, const char* ip = nullptr, const char* suffix = "") {
    Handle<fi_info> info = copy_of(nullptr);
    info->fabric_attr->prov_name = strdup(provider);
    info->domain_attr->name = strdup((name + suffix).c_str());
    info->nic = &nic;
    if (!ip) return info;
    auto* address = zeroed<sockaddr_in6>();
    auto* v4 = reinterpret_cast<sockaddr_in*>(address);
    address->sin6_family = std::strchr(ip, ':') ? AF_INET6 : AF_INET;
    inet_pton(address->sin6_family, ip,
              std::strchr(ip, ':') ? static_cast<void*>(&address->sin6_addr) : &v4->sin_addr);
    info->addr_format = FI_SOCKADDR;
    info->src_addr = address;
    info->src_addrlen = sizeof *address;
    return info;
  }

  std::string name, type;
  fi_ops operations{};
  fi_device_attr device{};
  fi_link_attr link{};
  fid_nic nic{};
};

constexpr const char* kVerbs = "verbs;ofi_rxm";

// The domain that each of four unbound ranks takes.
template <class... Offer>
std::vector<std::string> domains_taken(Offer... offers) {
  std::vector<Provider> providers(1);
  (providers[0].offers.push_back(std::move(offers)), ...);
  providers[0].name = providers[0].offers[0]->fabric_attr->prov_name;
  const nabe_net_cpus unbound[4] = {};
  nabe_net_options options{};
  options.host_cpus = unbound;
  options.host_ranks = std::size(unbound);
  std::vector<std::string> taken;
  for (; options.host_index < options.host_ranks; ++options.host_index) {
    taken.emplace_back(choose_offer(providers, options)->domain_attr->name);
  }
  return taken;
}

TEST(Cards, OnlyTheFastestAreSharedAndEachCountsOnce) {
  Nic management("slow", 25), storage("roce", 100, "Ethernet"), a("a"), b("b");
  EXPECT_THAT(
      domains_taken(management.offer(kVerbs, "192.0.2.1"), storage.offer(kVerbs, "192.0.2.2"),
                    a.offer(kVerbs, "2001:db8::3"), a.offer(kVerbs, "192.0.2.3"),
                    a.offer(kVerbs, "192.0.2.3", "-xrc"), b.offer(kVerbs, "192.0.2.4")),
      ElementsAre("a", "b", "a", "b"));
}

TEST(Cards, GasnetsSettingTakesACardOrADomainAndOverridesSpeed) {
  Nic slow("slow", 25), fast("fast");
  const auto taken_with = [&](const char* device) {
    setenv("GASNET_OFI_DEVICE", device, 1);
    return domains_taken(slow.offer("efa", nullptr, "-rdm"), fast.offer("efa", nullptr, "-rdm"));
  };
  EXPECT_THAT(taken_with("slow"), testing::Each("slow-rdm"));
  EXPECT_THAT(taken_with("slow-rdm"), testing::Each("slow-rdm"));
  EXPECT_THAT([&] { taken_with("other"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("cards: fast, slow;")));
  unsetenv("GASNET_OFI_DEVICE");
}

TEST(Offers, EfaDirectALinkThatIsDownAndVerbsWithoutAnAddressWillNotDo) {
  Nic card("card");
  const Handle<fi_info> direct = card.offer("efa");
  EXPECT_EQ(objection_to(*direct), nullptr);
  direct->fabric_attr->name = strdup("efa-direct");
  EXPECT_THAT(objection_to(*direct), HasSubstr("efa-direct"));

  EXPECT_EQ(objection_to(*card.offer(kVerbs, "192.0.2.1")), nullptr);
  for (const char* ip : {"127.0.0.1", "fe80::1"}) {
    EXPECT_THAT(objection_to(*card.offer(kVerbs, ip)), HasSubstr("no IP address")) << ip;
  }
  card.link.state = FI_LINK_DOWN;
  EXPECT_THAT(objection_to(*card.offer("cxi")), HasSubstr("down"));
}

TEST(Grades, NativeProvidersGoBeforeVerbsAndVerbsBeforeTcp) {
  for (const char* provider : {"cxi", "efa", "opx"}) {
    EXPECT_EQ(Traits::of(provider).grade, NABE_NET_TUNED) << provider;
  }
  EXPECT_EQ(Traits::of(kVerbs).grade, NABE_NET_RDMA);
  EXPECT_EQ(Traits::of("tcp;ofi_rxm").grade, NABE_NET_SOFTWARE);
}

TEST(Devices, OnlyACardIsOpenedForThemAndOnlyIfAsked) {
  for (const char* provider : {kVerbs, "cxi", "efa"}) {
    EXPECT_EQ(objection_to_devices(provider, {}, true), "");
    EXPECT_THAT(objection_to_devices(provider, {}, false), HasSubstr("NABE_GPUDIRECT=1"));
  }
  for (const char* provider : {"tcp", "tcp;ofi_rxm", "shm", "psm3", "opx", "efa;ofi_rxd"}) {
    EXPECT_THAT(objection_to_devices(provider, {}, true), HasSubstr(provider));
  }
  EXPECT_EQ(objection_to_devices("shm", {.device = true}, true), "");
}

TEST(Devices, TheOfferForThemIsOnTheSameCardAndAddress) {
  Nic a("a"), b("b");
  const auto candidates = [&] {
    Offers offers;
    offers.push_back(b.offer(kVerbs, "192.0.2.1"));
    offers.push_back(a.offer(kVerbs, "192.0.2.2"));
    offers.push_back(a.offer(kVerbs, "192.0.2.1"));
    for (const Handle<fi_info>& offer : offers) offer->caps = FI_HMEM;
    offers.push_back(b.offer(kVerbs, "192.0.2.3"));
    return offers;
  };
  const Handle<fi_info> twin = twin_for_devices(*a.offer(kVerbs, "192.0.2.1"), candidates());
  EXPECT_EQ(card_of(*twin), "a");
  EXPECT_EQ(source_of(*twin).host(), "192.0.2.1");
  EXPECT_THAT([&] { twin_for_devices(*b.offer(kVerbs, "192.0.2.3"), candidates()); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("FI_HMEM on b")));
}

// What is said of an endpoint that gives these answers about CUDA and about peer-to-peer access.
std::string verdict_on(const char* provider, int cuda, int peer_to_peer = -FI_ENOPROTOOPT) {
  int answers[] = {cuda, peer_to_peer};
  fi_ops_ep operations{};
  operations.setopt = [](fid* self, int, int option, const void*, size_t) {
    return static_cast<int*>(self->context)[option == FI_OPT_FI_HMEM_P2P];
  };
  fid_ep endpoint{};
  endpoint.fid.context = answers;
  endpoint.ops = &operations;
  try {
    require_cuda(&endpoint, Traits::of(provider));
    return "";
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

TEST(Devices, AnEndpointWithoutCudaOrWithoutAWayToTheGpuIsRefused) {
  EXPECT_EQ(verdict_on(kVerbs, -FI_EINVAL), kNoCuda);
  EXPECT_EQ(verdict_on(kVerbs, -FI_EOPNOTSUPP), "");
  EXPECT_EQ(verdict_on(kVerbs, -FI_ENOPROTOOPT), "");
  EXPECT_EQ(verdict_on("cxi", 0), "");
  EXPECT_EQ(verdict_on("cxi", -FI_EOPNOTSUPP), kNoCuda);
  EXPECT_EQ(verdict_on("cxi", -FI_ENOPROTOOPT), kNoCuda);
  EXPECT_EQ(verdict_on("efa", 0, 0), "");
  EXPECT_THAT(verdict_on("efa", 0, -FI_EOPNOTSUPP), HasSubstr("cannot reach the GPU"));
}

// Reads from a queue that holds one error.
CompletionError error_of(int code, int providers_code) {
  fi_ops_cq operations{};
  operations.readerr = [](fid_cq* queue, fi_cq_err_entry* entry, uint64_t) -> ssize_t {
    *entry = *static_cast<fi_cq_err_entry*>(queue->fid.context);
    return 1;
  };
  operations.strerror = [](fid_cq*, int, const void*, char*, size_t) { return "bad checksum"; };
  fi_cq_err_entry entry{};
  entry.err = code;
  entry.prov_errno = providers_code;
  fid_cq queue{{FI_CLASS_CQ, &entry, nullptr}, &operations};
  return CompletionError::read(&queue, false).value_or(CompletionError{});
}

TEST(Errors, TheProvidersOwnWordsAreAdded) {
  EXPECT_THAT(error_of(FI_EIO, 7).why, testing::EndsWith("error (bad checksum)"));
  EXPECT_THAT(error_of(FI_EIO, 0).why, testing::EndsWith("error"));
}

TEST(Errors, AFailedReceiveCountsUnlessItsSenderIsGoneOrAStranger) {
  EXPECT_TRUE(error_of(FI_EIO, 7).loses_packet());
  EXPECT_FALSE(error_of(FI_ETRUNC, 0).loses_packet());
  EXPECT_FALSE(error_of(FI_ECANCELED, 5).loses_packet());
}

}  // namespace
}  // namespace nabe::net::fabric
