// A Long's payload lands in the receiver's segment before its message can be seen.
#include "core/ops/am/messenger.h"

namespace nabe::am {

// `first` runs once there is room, so an immediate send that is refused has written nothing.
template <class First>
bool Messenger::send_after(Channel channel, const Peer& peer, const Frame& frame,
                           const SendOptions& options, First&& first) {
  return transports_.visit(peer, [&](auto& transport) {
    std::byte* body = nullptr;
    const auto reserve = [&](IfFull if_full) {
      return transport.try_reserve(peer, channel, frame.size(), if_full, body);
    };
    if (!is_self(peer) && !with_room(channel, peer, options, reserve)) return false;
    first();
    if (!body) return send_frame(channel, peer, frame, {options.call});
    write_frame(body, frame);
    transport.commit(peer, channel, frame.tag, frame.size(), frame.size());
    return true;
  });
}

bool Messenger::send_long(Channel channel, const Peer& peer, const Outgoing& message,
                          const SendOptions& options) {
  const Landing landing = {reinterpret_cast<uintptr_t>(message.destination), message.size};
  const Bytes data = payload_of(message);
  const Frame frame = {tag_of(channel, message), {}, bytes_of(landing), message.words};
  if (data.empty()) return send_frame(channel, peer, frame, options);

  // A payload may be in host memory even if the sending endpoint has a device segment.
  const uint32_t from = message.ends.from;
  const bool in_segment =
      from != 0 &&
      directory_.segment(directory_.me(), from).holds(reinterpret_cast<uintptr_t>(data.data()), 1);
  const Target target = {peer, message.ends.to, in_segment ? from : 0};
  const SegmentView segment =
      directory_.require(target, message.destination, data.size(), options.call);
  const uint64_t offset = landing.address - segment.base;
  const bool on_host = !rma_.involves_device(target, segment);

  if (on_host && segment.local) {
    return send_after(channel, peer, frame, options,
                      [&] { nabe_copy(segment.local + offset, data.data(), data.size()); });
  }
  if (on_host && !message.may_complete_later())
    return send_frame(channel, peer, {frame.tag.with(kCarried), data, frame.landing, frame.words},
                      options);

  Counter written = 0;
  if (Rdma* card = on_host ? transports_.to(peer).rdma_for(segment.key) : nullptr) {
    auto transfer = std::make_unique<Transfer>(Transfer{nullptr,
                                                        options.local ? options.local : &written,
                                                        {},
                                                        peer._job_rank,
                                                        channel,
                                                        frame.tag.bits(),
                                                        std::vector<std::byte>(frame.size())});
    write_frame(transfer->message.data(), frame);
    const auto write = [&](IfFull /*if_full*/) {
      return card->try_write({peer._job_rank, segment.key, offset}, data, transfer);
    };
    if (!with_room(channel, peer, options, write)) return false;
    engine_.wait_until(blocked(channel, peer, options), [&] { return idle(written); });
    return true;
  }
  // Only the target or a device can do the writing. The message's place is held meanwhile, so only
  // reply handlers may run, which send nothing.
  return send_after(channel, peer, frame, options, [&] {
    const Reason reason = {options.call, peer._job_rank, Scope::kReplies};
    rma_.put(target, message.destination, data.data(), data.size(), {&written}, reason, false);
    engine_.wait_until(reason, [&] { return idle(written); });
  });
}

}  // namespace nabe::am
