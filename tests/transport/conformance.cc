// What every Transport must do, checked between two ranks that each take both parts. It builds the
// layers up to the transports by itself, with no Context, and its own Receiver notes what arrives.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "core/transport/transports.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;
using Data = std::vector<std::byte>;
using Arrivals = std::map<uint64_t, Data>;  // by number

constexpr Reason kReason = {"the test"};
constexpr uint32_t kUnbounded = 10'000;  // messages
constexpr size_t kMostAsked = am::kMaxMedium;

// Its first bytes are its number, if it has room for that.
Data data_for(uint32_t number, size_t size) {
  Data data(size);
  for (size_t i = 0; i < size; ++i) data[i] = static_cast<std::byte>(number * 31 + i * 7);
  if (size >= sizeof number) std::memcpy(data.data(), &number, sizeof number);
  return data;
}

Data reversed(Bytes bytes) { return {bytes.rbegin(), bytes.rend()}; }

class Recorder final : public Receiver {
 public:
  enum Kind { kRequests, kReplies, kServed, kAnswers, kPosts, kKinds };

  // A message's one argument is its number.
  void deliver(pshm::Message message) override {
    const am::Tag tag(message.tag);
    const bool is_request = tag.traits() & am::kRequest;
    EXPECT_EQ(this_thread.restrictions,
              is_request ? ThreadState::kInRequest : ThreadState::kInReply);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(message.body.data()) % alignof(std::max_align_t), 0U);
    const Bytes payload = message.body.first(message.body.size() - sizeof(am::Arg));
    note(is_request ? kRequests : kReplies, load<uint32_t>(payload.data() + payload.size()),
         payload);
  }
  bool serve(Rank /*source*/, uint64_t tag, Bytes request, Data& answer) override {
    if (tag == kStalls) {
      stalling = true;
      while (stalling) std::this_thread::sleep_for(100us);
    }
    answer = reversed(request);
    note(kServed, tag, request);
    return true;
  }
  size_t take_answer(Rank /*source*/, uint64_t tag, Bytes answer) override {
    note(kAnswers, tag, answer);
    return 2 * answer.size();
  }
  void take_post(Bytes message) override { note(kPosts, load<uint32_t>(message.data()), message); }
  uint64_t collectives_begun(uint32_t /*address*/) override { return kUnknownCount; }

  // A remote operation with this tag keeps its server's thread until the flag is cleared.
  static constexpr uint64_t kStalls = UINT32_MAX;
  std::atomic<bool> stalling = false;

  size_t count(Kind kind) {
    const std::lock_guard lock(mutex_);
    return arrivals_[kind].size();
  }
  Arrivals take(Kind kind) {
    const std::lock_guard lock(mutex_);
    return std::exchange(arrivals_[kind], {});
  }

 private:
  void note(Kind kind, uint64_t number, Bytes bytes) {
    const std::lock_guard lock(mutex_);
    EXPECT_TRUE(arrivals_[kind].try_emplace(number, bytes.begin(), bytes.end()).second)
        << number << " came twice";
  }

  std::mutex mutex_;
  std::array<Arrivals, kKinds> arrivals_;
};

struct Layers {
  Layers() {
    pshm::Doorbell::enrol();
    welcome_threads(engine.inbox().mailboxes());
    enter(kReason.call);
    lifetime.watch();
    job->agree(true, std::logical_and());
    directory.open();
    engine.set_crowding(job->size(), 1, 1);
    if (job->networked())
      transports.connect(*job, {{allowed_cpus(), allowed_cpus()}, job->rank()}, engine, recorder);
    transports.to(1 - job->rank()).expect_operations(true);
  }

  std::unique_ptr<Job> job = Job::join(0);
  uint32_t neighbours = job->layout().neighborhoods.mates().size();
  pshm::Mapping memory =
      job->region().map_named(kMailboxExtent, pshm::Mailboxes::bytes(neighbours));
  Recorder recorder;
  ShmReader<Recorder> reader{recorder};
  Lifetime lifetime{*job,
                    {[] { return Activity(); }, [] {},
                     [this] {
                       if (transports.network()) transports.network()->close();
                     }}};
  Directory directory{*job};
  Engine engine{{memory.data(), neighbours, job->layout().neighborhoods.my_index(), {}}, reader};
  DeferredWork deferred{engine};
  Transports transports{*job, lifetime, directory, engine, deferred, recorder};
};

Layers* layers = nullptr;

class Contract : public testing::Test {
 protected:
  // Neither rank polls meanwhile.
  template <class T>
  T swap(const T& mine) const {
    const T theirs = layers->job->exchange()(mine)(peer._job_rank);
    layers->job->exchange()(true);
    return theirs;
  }
  void meet() const { swap(true); }
  void TearDown() override { meet(); }

  bool try_send(Channel channel, uint32_t number, Bytes payload, IfFull if_full = IfFull::kWaits) {
    const auto word = static_cast<am::Arg>(number);
    return transport.try_send(peer, channel, {tag_on(channel), payload, {}, {&word, 1}}, if_full);
  }
  am::Tag tag_on(Channel channel) const {
    return {layers->job->rank(), am::kFirstClientHandler,
            static_cast<uint8_t>(am::kMedium | am::trait_of(channel)), 1};
  }
  template <class Done>
  void poll_until(Done&& done, Scope scope = Scope::kEverything) {
    engine.wait_until({kReason.call, kNoRank, scope}, done);
  }
  Arrivals await(Recorder::Kind kind, size_t count, Scope scope = Scope::kEverything) {
    poll_until([&] { return recorder.count(kind) >= count; }, scope);
    return recorder.take(kind);
  }
  // Sends requests until only the peer can make room. A transport may also refuse one for a moment,
  // while its own thread is busy.
  Arrivals fill() {
    Arrivals sent;
    for (uint32_t number = 0; number < kUnbounded;) {
      if (try_send(Channel::kRequest, number, data_for(number, 3000), IfFull::kGivesUp)) {
        sent[number] = data_for(number, 3000);
        ++number;
      } else if (transport.is_held_up_by_peer(peer, Channel::kRequest)) {
        break;
      }
    }
    return sent;
  }

  // Runs `work` on rank 0 while the transport's own thread is stuck in the middle of serving.
  void while_its_thread_is_stuck(const std::function<void()>& work) {
    const bool works = layers->job->rank() == 0;
    meet();
    if (works) {
      while (!recorder.stalling) std::this_thread::sleep_for(100us);
      work();
      recorder.stalling = false;
    } else {
      const Data data = data_for(0, 8);
      poll_until([&] { return transport.try_ask(peer, Recorder::kStalls, {data}, data.size()); });
    }
    await(works ? Recorder::kServed : Recorder::kAnswers, 1);
  }

  Engine& engine = layers->engine;
  Recorder& recorder = layers->recorder;
  const Peer& peer = layers->directory.peer(1 - layers->job->rank());
  Transport& transport = layers->transports.to(peer);
};

TEST_F(Contract, MessagesOfEverySizeArriveOnceAndWholeOnTheirChannel) {
  Arrivals sent;
  for (uint32_t number = 0; number < 400; ++number)
    sent[number] = data_for(number, number < 200 ? number : am::kMaxMedium - (399 - number) * 311);
  for (const auto& [number, data] : sent) {
    for (const Channel channel : {Channel::kRequest, Channel::kReply})
      poll_until([&] { return try_send(channel, number, data); });
  }
  EXPECT_TRUE(await(Recorder::kRequests, sent.size()) == sent);
  EXPECT_TRUE(await(Recorder::kReplies, sent.size()) == sent);
}

TEST_F(Contract, RoomIsBoundedAndARefusedMessageIsNeverSent) {
  const Arrivals sent = fill();
  EXPECT_LT(sent.size(), kUnbounded);
  const size_t theirs = swap(sent.size());
  const Arrivals arrived = await(Recorder::kRequests, theirs);
  EXPECT_EQ(arrived.size(), theirs);
  for (const auto& [number, data] : arrived)
    EXPECT_TRUE(number < theirs && data == data_for(number, 3000));
  meet();
  poll_until([&] { return try_send(Channel::kRequest, 1 << 20, {}); });
  EXPECT_THAT(await(Recorder::kRequests, 1), testing::ElementsAre(testing::Key(1 << 20)));
}

TEST_F(Contract, RepliesAndRemoteOperationsPassRequestsThatAreStuck) {
  const size_t stuck = swap(fill().size());
  const Data data = data_for(5, 100);
  EXPECT_TRUE(try_send(Channel::kReply, 5, data));
  EXPECT_TRUE(transport.try_ask(peer, 6, {data}, data.size()));
  EXPECT_EQ(await(Recorder::kReplies, 1, Scope::kReplies), (Arrivals{{5, data}}));
  EXPECT_EQ(await(Recorder::kAnswers, 1, Scope::kReplies), (Arrivals{{6, reversed(data)}}));
  EXPECT_EQ(recorder.count(Recorder::kRequests), 0U);
  await(Recorder::kServed, 1);
  await(Recorder::kRequests, stuck);
}

TEST_F(Contract, AReservationIsCommittedOrCancelledOrFollowedByASend) {
  const Data data = data_for(8, 500);
  for (const bool cancels : {true, false}) {
    std::byte* body = nullptr;
    poll_until(
        [&] { return transport.try_reserve(peer, Channel::kRequest, 2000, IfFull::kWaits, body); });
    if (body) store(store(body, data), bytes_of(cancels ? 7U : 8U));
    if (cancels) {
      transport.cancel(peer, Channel::kRequest);
    } else if (body) {
      transport.commit(peer, Channel::kRequest, tag_on(Channel::kRequest),
                       data.size() + sizeof(am::Arg), 2000);
    } else {
      EXPECT_TRUE(try_send(Channel::kRequest, 8, data));
    }
  }
  EXPECT_EQ(await(Recorder::kRequests, 1), (Arrivals{{8, data}}));
}

TEST_F(Contract, RemoteOperationsAreServedWhileTheirTargetDoesNotPoll) {
  Arrivals expected;
  for (uint32_t number = 0; layers->job->rank() == 0 && number < 300; ++number) {
    const Data data = data_for(number, number == 0 ? kMostAsked : number * number % kMostAsked);
    const std::span parts(data);
    poll_until([&] {
      return transport.try_ask(peer, number,
                               {parts.first(data.size() / 2), parts.subspan(data.size() / 2)},
                               data.size());
    });
    expected[number] = reversed(data);
  }
  EXPECT_TRUE(await(Recorder::kAnswers, expected.size()) == expected);
  const size_t asked = swap(expected.size());
  EXPECT_EQ(recorder.take(Recorder::kServed).size(), asked);
}

TEST_F(Contract, ThreadsSendAndPollAtOnceAndNoneWaitsForALock) {
  constexpr uint32_t kThreads = 8, kEach = 1500;
  const auto waits = [] {
    const network::NetworkTransport* network = layers->transports.network();
    return network ? network->contention().waits : 0;
  };
  const uint64_t waits_before = waits();
  const auto data_of = [](uint32_t number) { return data_for(number, number % 7 * 300); };
  const auto send = [&](uint32_t first) {
    enter(kReason.call);
    for (uint32_t number = first; number < kThreads * kEach; number += kThreads) {
      const Data data = data_of(number);
      poll_until([&] { return try_send(Channel::kRequest, number, data); });
      poll_until([&] { return transport.try_ask(peer, number, {data}, data.size()); });
    }
  };
  std::vector<std::jthread> threads(kThreads);
  for (uint32_t first = 0; first < kThreads; ++first) threads[first] = std::jthread(send, first);
  for (const auto kind : {Recorder::kRequests, Recorder::kServed, Recorder::kAnswers}) {
    for (const auto& [number, data] : await(kind, size_t{kThreads} * kEach))
      EXPECT_EQ(kind == Recorder::kAnswers ? reversed(data) : data, data_of(number));
  }
  threads.clear();
  EXPECT_EQ(waits(), waits_before);
}

// A message that has been handed over may yet use up the last of the credit.
TEST_F(Contract, ABusyNetworkTakesAMessageButThenPromisesNoRoom) {
  if (is_neighbour(peer)) GTEST_SKIP() << "it needs a network";
  while_its_thread_is_stuck([&] {
    std::byte* body = nullptr;
    EXPECT_TRUE(transport.try_reserve(peer, Channel::kReply, 8, IfFull::kGivesUp, body));
    EXPECT_TRUE(try_send(Channel::kReply, 1, {}, IfFull::kGivesUp));
    EXPECT_FALSE(transport.try_reserve(peer, Channel::kReply, 8, IfFull::kGivesUp, body));
  });
  EXPECT_EQ(await(Recorder::kReplies, layers->job->rank()).size(), layers->job->rank());
}

TEST_F(Contract, AnEndpointsOwnNetworkMovesDataWhileTheFirstIsStuck) {
  if (is_neighbour(peer)) GTEST_SKIP() << "it needs a network";
  EXPECT_EQ(transport.rdma_of(0), nullptr);
  EXPECT_NE(transport.rdma_of(1), transport.rdma_of(2));
  EXPECT_EQ(transport.rdma_of(1), transport.rdma_of(3));
  Data memory(300'000);
  const Window window = transport.expose(memory, true, {});
  const Place place = {peer._job_rank, swap(window.key), 0};
  while_its_thread_is_stuck([&] {
    const Data data = data_for(9, memory.size());
    Data fetched(memory.size());
    Counter moving = 0;
    auto write = std::make_unique<Transfer>(Transfer{&moving});
    auto read = std::make_unique<Transfer>(Transfer{&moving});
    EXPECT_TRUE(transport.rdma_of(1)->try_write(place, data, write));
    poll_until([&] { return idle(moving); });
    EXPECT_TRUE(transport.rdma_of(2)->try_read(place, fetched, read));
    poll_until([&] { return idle(moving); });
    EXPECT_TRUE(fetched == data);
  });
  meet();
}

TEST_F(Contract, ACollectivesMessagesAreNeverRefused) {
  Arrivals sent;
  for (uint32_t number = 0; number < 100; ++number)
    transport.post(peer._job_rank, {sent[number] = data_for(number, 4 + number * 650)});
  EXPECT_TRUE(await(Recorder::kPosts, sent.size()) == sent);
  // Some may have been kept back, so each polls until the other has them all.
  poll_until([&] { return try_send(Channel::kReply, 0, {}); });
  await(Recorder::kReplies, 1);
}

TEST_F(Contract, APeersMemoryIsEitherMappedOrReachedByTheCard) {
  constexpr size_t kSize = 300'000;
  pshm::Region& region = layers->job->region();
  const Block own(region, Block::share(region, 2 * kSize, 1));
  const std::span memory = own.rows<std::byte>(2 * kSize);
  Data data = data_for(1 + layers->job->rank(), kSize);
  store(memory.data(), data);
  const Window window = transport.expose(memory, true, {});
  const Block mapped = transport.map(swap(own.location()));
  const nabe_net_key key = swap(window.key);
  Rdma* card = transport.rdma_for(key);
  ASSERT_NE(mapped.location().offset != 0, card != nullptr);
  EXPECT_EQ(transport.rdma_for(kUnexposed), nullptr);

  Data fetched(kSize);
  if (card) {
    Counter moving = 0;
    auto write = std::make_unique<Transfer>(Transfer{&moving});
    auto read = std::make_unique<Transfer>(Transfer{&moving});
    poll_until([&] { return card->try_write({peer._job_rank, key, kSize}, data, write); });
    poll_until([&] { return card->try_read({peer._job_rank, key, 0}, fetched, read); });
    poll_until([&] { return idle(moving); });
  } else {
    store(mapped.rows<std::byte>(kSize, kSize).data(), data);
    store(fetched.data(), mapped.rows<std::byte>(kSize));
  }
  meet();
  const Data theirs = data_for(1 + peer._job_rank, kSize);
  EXPECT_TRUE(fetched == theirs);
  EXPECT_TRUE(std::ranges::equal(memory.subspan(kSize), theirs));
}

}  // namespace
}  // namespace nabe

// The layers are not destroyed, as in the library: the process's exit still uses them.
int main(int argc, char** argv) {
  GTEST_FLAG_SET(output, "");  // both ranks would write the one report
  testing::InitGoogleTest(&argc, argv);
  nabe::layers = new nabe::Layers;
  return RUN_ALL_TESTS();
}
