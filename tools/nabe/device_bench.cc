#include "tools/nabe/device_bench.h"

#include <fmt/core.h>
#include <gasnet_coll.h>
#include <gasnet_mk.h>

#include <cstring>

#include "core/ops/device/device.h"
#include "core/runtime/context.h"
#include "tools/nabe/bench/workspace.h"

namespace nabe::command {
namespace {

using bench::Trial;
using bench::Workspace;

// Which ends of a transfer are on a device.
struct Path {
  bool from_device;
  bool to_device;
};

// Every rank's device, and a segment on it with a source area and a target area.
class Areas {
 public:
  static constexpr size_t kAreaBytes = bench::kLargestSize + 65536;

  // Collective. Null if some rank has no device; the first such rank says why, once.
  static Areas* of(Workspace& workspace) {
    static Areas* const areas = open(workspace);
    return areas;
  }

  const device::Device& device() const { return device_; }
  const device::Stream& stream() const { return stream_; }
  gex_TM_t pair(bool here_on_device, bool there_on_device) const {
    return gex_TM_Pair(here_on_device ? endpoint_ : gex_TM_QueryEP(world_),
                       there_on_device ? gex_EP_QueryIndex(endpoint_) : 0);
  }
  std::byte* source(gex_Rank_t owner) const {
    void* base = nullptr;
    gex_Segment_QueryBound(pair(true, true), owner, &base, nullptr, nullptr);
    return static_cast<std::byte*>(base);
  }
  std::byte* target(gex_Rank_t owner) const { return source(owner) + kAreaBytes; }

  void copy(void* to, const void* from, size_t bytes) const {
    device_.start_copy(stream_, to, from, bytes);
    device_.wait(stream_);
  }

  void signal(gex_Rank_t rank) const { gex_AM_RequestShort0(world_, rank, signal_.gex_index, 0); }
  static void await_signal() {
    GASNET_BLOCKUNTIL(signals != 0);
    --signals;
  }

 private:
  static Areas* open(Workspace& workspace) {
    std::unique_ptr<Areas> areas;
    std::string why_not;
    try {
      areas.reset(new Areas(workspace.world, device::Driver::load(context().job.plugin_folders())));
    } catch (const std::runtime_error& error) {
      why_not = error.what();
    }
    const uint64_t mine = areas ? 0 : workspace.size - workspace.rank;
    if (const uint64_t first = workspace.largest(mine); first != 0) {
      if (first == mine) {
        fmt::print(stderr, "nabe bench: leaving out the device group: rank {}: {}\n",
                   workspace.rank, why_not);
      }
      return nullptr;
    }
    gex_EP_PublishBoundSegment(workspace.world, &areas->endpoint_, 1, 0);
    return areas.release();
  }

  // A host's ranks take its devices in turn.
  static int choose_device(const device::Driver& driver) {
    gex_Rank_t place = 0;
    gex_System_QueryHostInfo(nullptr, nullptr, &place);
    return static_cast<int>(place % std::max<size_t>(driver.devices().size(), 1));
  }

  Areas(gex_TM_t world, const device::Driver& driver)
      : world_(world), device_(driver, choose_device(driver)), stream_(device_.create_stream()) {
    gex_Client_t client = gex_TM_QueryClient(world);
    const gex_MK_Create_args_t args = {0, GEX_MK_CLASS_CUDA_UVA, {{device_.number()}}};
    gex_MK_t kind = GEX_MK_INVALID;
    gex_Segment_t segment = GEX_SEGMENT_INVALID;
    if (gex_MK_Create(&kind, client, &args, 0) != GASNET_OK ||
        gex_Segment_Create(&segment, client, nullptr, 2 * kAreaBytes, kind, 0) != GASNET_OK ||
        gex_EP_Create(&endpoint_, client, GEX_EP_CAPABILITY_RMA, 0) != GASNET_OK ||
        gex_EP_BindSegment(endpoint_, segment, 0) != GASNET_OK ||
        gex_EP_RegisterHandlers(gex_TM_QueryEP(world), &signal_, 1) != GASNET_OK) {
      throw std::runtime_error("it cannot create a device segment");
    }
  }

  static inline std::atomic<unsigned> signals = 0;

  gex_TM_t world_;
  device::Device device_;
  device::Stream stream_;
  gex_EP_t endpoint_ = GEX_EP_INVALID;
  gex_AM_Entry_t signal_ = {0,
                            reinterpret_cast<gex_AM_Fn_t>(+[](gex_Token_t) { ++signals; }),
                            GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT,
                            0,
                            nullptr,
                            "signal"};
};

// Moves one rank's source area to another's target area, by some means.
class DeviceTrial : public Trial {
 public:
  DeviceTrial(Workspace& workspace, Areas& areas, size_t bytes, Path path, bool puts = true)
      : workspace_(workspace),
        areas_(areas),
        bytes_(bytes),
        path_(path),
        sender_(puts ? 0 : workspace.peer),
        receiver_(puts ? workspace.peer : 0),
        from_(path.from_device ? areas.source(sender_) : workspace.source(sender_)),
        to_(path.to_device ? areas.target(receiver_) : workspace.target(receiver_)) {
    workspace.reset(bytes + 1);
    areas.copy(areas.source(me()), workspace.source(me()), bytes + 1);
    areas.copy(areas.target(me()), workspace.target(me()), bytes + 1);
  }

  bool verify() override {
    if (me() != receiver_) return true;
    std::vector<std::byte> fetched(path_.to_device ? bytes_ + 1 : 0);
    if (path_.to_device) areas_.copy(fetched.data(), to_, fetched.size());
    const std::byte* got = path_.to_device ? fetched.data() : to_;
    return std::memcmp(got, workspace_.source(me()), bytes_) == 0 && got[bytes_] == std::byte{0};
  }

 protected:
  gex_Rank_t me() const { return workspace_.rank; }

  Workspace& workspace_;
  Areas& areas_;
  size_t bytes_;
  Path path_;
  gex_Rank_t sender_;
  gex_Rank_t receiver_;
  std::byte* from_;
  std::byte* to_;
};

enum Call { kPut, kPutFlood, kGet };

class ByNabe final : public DeviceTrial {
 public:
  ByNabe(Workspace& workspace, Areas& areas, size_t bytes, Path path, Call call)
      : DeviceTrial(workspace, areas, bytes, path, call != kGet),
        call_(call),
        pair_(call == kGet ? areas.pair(path.to_device, path.from_device)
                           : areas.pair(path.from_device, path.to_device)) {}

  void run(uint64_t count) override {
    if (me() != 0) return;
    const gex_Rank_t peer = workspace_.peer;
    bench::repeat(count, [&] {
      if (call_ == kPut) gex_RMA_PutBlocking(pair_, peer, to_, from_, bytes_, 0);
      if (call_ == kPutFlood) gex_RMA_PutNBI(pair_, peer, to_, from_, bytes_, GEX_EVENT_DEFER, 0);
      if (call_ == kGet) gex_RMA_GetBlocking(pair_, to_, peer, from_, bytes_, 0);
    });
    gex_NBI_Wait(GEX_EC_ALL, 0);
  }

 private:
  Call call_;
  gex_TM_t pair_;
};

// The driver's own copy, between the same places, with any host memory pinned.
class Bare final : public DeviceTrial {
 public:
  Bare(Workspace& workspace, Areas& areas, size_t bytes, Path path, Call call)
      : DeviceTrial(workspace, areas, bytes, path), floods_(call == kPutFlood) {
    nabe_device_handle handle = {};
    if (me() == receiver_ && path.to_device) handle = areas.device().share(to_);
    gex_Event_Wait(
        gex_Coll_BroadcastNB(workspace.world, receiver_, &handle, &handle, sizeof handle, 0));
    if (me() != 0) return;
    if (path.to_device) {
      mapping_ = areas.device().map(handle);
      mapped_ = static_cast<std::byte*>(mapping_.get());
    } else {
      void* base = nullptr;
      void* local = nullptr;
      gex_Segment_QueryBound(workspace.world, receiver_, &base, &local, nullptr);
      mapped_ = static_cast<std::byte*>(local) + (to_ - static_cast<std::byte*>(base));
    }
    if (!path.from_device || !path.to_device)
      pin_ = areas.device().pin({path.to_device ? from_ : mapped_, bytes});
  }

  void run(uint64_t count) override {
    if (me() != 0) return;
    bench::repeat(count, [&] {
      areas_.device().start_copy(areas_.stream(), mapped_, from_, bytes_);
      if (!floods_) areas_.device().wait(areas_.stream());
    });
    areas_.device().wait(areas_.stream());
  }

 private:
  bool floods_;
  std::byte* mapped_ = nullptr;
  device::Held<void> mapping_;
  device::Held<void> pin_;
};

// What a program does without device segments: it copies to its pinned host segment, puts that,
// and has the peer copy it on.
class ByHand final : public DeviceTrial {
 public:
  ByHand(Workspace& workspace, Areas& areas, size_t bytes, Path path, Call /*call*/)
      : DeviceTrial(workspace, areas, bytes, path),
        pin_(
            areas.device().pin({me() == 0 ? workspace.source(0) : workspace.target(me()), bytes})) {
  }

  void run(uint64_t count) override {
    std::byte* landing = workspace_.target(receiver_);
    if (me() == 0) {
      std::byte* staged = workspace_.source(0);
      bench::repeat(count, [&] {
        if (path_.from_device) areas_.copy(staged, from_, bytes_);
        gex_RMA_PutBlocking(workspace_.world, receiver_, landing, staged, bytes_, 0);
        if (!path_.to_device) return;
        areas_.signal(receiver_);
        Areas::await_signal();
      });
    } else if (me() == receiver_ && path_.to_device) {
      bench::repeat(count, [&] {
        Areas::await_signal();
        areas_.copy(to_, landing, bytes_);
        areas_.signal(0);
      });
    }
  }

 private:
  device::Held<void> pin_;
};

template <class T>
auto maker(Path path, Call call) {
  return [=](Workspace& workspace, size_t bytes) -> std::unique_ptr<Trial> {
    Areas* areas = Areas::of(workspace);
    if (!areas) return nullptr;
    if constexpr (std::is_same_v<T, Bare>) {
      const auto& neighborhoods = context().job.layout().neighborhoods;
      if (neighborhoods.part_of(0) != neighborhoods.part_of(workspace.peer)) return nullptr;
    }
    return std::make_unique<T>(workspace, *areas, bytes, path, call);
  };
}

}  // namespace

void add_device_kernels(bench::Kernels& kernels) {
  struct Variant {
    const char* suffix;
    const char* words;
    Path path;
  };
  for (const Variant& variant : {Variant{"", "between devices", {true, true}},
                                 Variant{"_from_host", "from host to device", {false, true}},
                                 Variant{"_to_host", "from device to host", {true, false}}}) {
    const auto add = [&](const char* name, const char* meaning, auto make) {
      kernels.push_back({fmt::format("device_{}{}", name, variant.suffix),
                         "device",
                         fmt::format("{} {}", meaning, variant.words),
                         {},
                         bench::kPair,
                         make});
    };
    add("put", "Blocking put", maker<ByNabe>(variant.path, kPut));
    add("get", "Blocking get", maker<ByNabe>(variant.path, kGet));
    add("bare", "The driver's own copy and wait", maker<Bare>(variant.path, kPut));
    add("by_hand", "Staging by hand through host segments", maker<ByHand>(variant.path, kPut));
    add("put_flood", "Stream of implicit puts", maker<ByNabe>(variant.path, kPutFlood));
    add("bare_flood", "Stream of the driver's own copies", maker<Bare>(variant.path, kPutFlood));
  }
}

}  // namespace nabe::command
