// Surveying, opening and closing: where a plugin listens, and what it leaves in the process.
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <set>

#include "net/conformance/fixture.h"

namespace nabe::net::conformance {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

std::set<int> descriptors_where(const std::function<bool(int)>& holds) {
  std::set<int> found;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    if (holds(descriptor)) found.insert(descriptor);
  }
  return found;
}

std::set<int> open_descriptors() {
  return descriptors_where([](int descriptor) { return fcntl(descriptor, F_GETFD) >= 0; });
}

struct Listener {
  std::string ip;
  int port;
};

void PrintTo(const Listener& listener, std::ostream* out) {
  *out << listener.ip << " port " << listener.port;
}

// The process's IP sockets that have a port and no peer.
std::vector<Listener> listeners() {
  std::vector<Listener> found;
  for (const int descriptor : open_descriptors()) {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    char ip[NI_MAXHOST], port[NI_MAXSERV];
    if (getpeername(descriptor, address, &size) != 0 &&
        getsockname(descriptor, address, &size) == 0 &&
        (storage.ss_family == AF_INET || storage.ss_family == AF_INET6) &&
        getnameinfo(address, size, ip, sizeof ip, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0 &&
        std::stoi(port) != 0) {
      found.push_back({ip, std::stoi(port)});
    }
  }
  return found;
}

// What a plugin must leave alone.
struct HostProgram {
  HostProgram() {
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      handlers.push_back(action.sa_handler);
    }
    for (char** entry = environ; *entry; ++entry) variables.insert(*entry);
    sched_getaffinity(0, sizeof affinity, &affinity);
    // A registration cache hooks these by changing their first instructions.
    for (const void* function :
         {reinterpret_cast<const void*>(&mmap), reinterpret_cast<const void*>(&munmap),
          reinterpret_cast<const void*>(&madvise), reinterpret_cast<const void*>(&brk),
          reinterpret_cast<const void*>(&free)}) {
      memory_functions.emplace_back(static_cast<const char*>(function), 16);
    }
  }

  std::vector<sighandler_t> handlers;
  std::vector<std::string> memory_functions;
  std::set<std::string> variables;
  cpu_set_t affinity{};
  std::set<int> inheritable =
      descriptors_where([](int descriptor) { return fcntl(descriptor, F_GETFD) == 0; });
};

const HostProgram before_loading;

nabe_net_grade grade_of(const std::string& provider) {
  return plugin().grade ? plugin().grade(provider.c_str()) : NABE_NET_SOFTWARE;
}

TEST(Surveying, ReportsEachProviderOnceAndTheFastestFirst) {
  const Survey survey;
  ASSERT_EQ(survey.status, NABE_PLUGIN_OK) << survey.error.text;
  ASSERT_THAT(survey.usable, Not(IsEmpty()));
  std::set<std::string> names(survey.usable.begin(), survey.usable.end());
  for (const auto& [name, why] : survey.passed_over) {
    names.insert(name);
    EXPECT_THAT(why, Not(IsEmpty())) << name;
  }
  EXPECT_EQ(names.size(), survey.usable.size() + survey.passed_over.size());
  EXPECT_TRUE(std::ranges::is_sorted(survey.usable, std::greater(), grade_of));
}

class Opening : public OnProvider {
 protected:
  static bool over_tcp() {
    const Node node(provider());
    return node.info.ip[0] != '\0' && node.info.card[0] == '\0';
  }

  static void use(Pair& pair) {
    std::string memory = noise(100'000), copy(memory.size(), 0);
    pair.connect();
    pair.b->require(pair.answer([&] { return pair.b->send(pair.to_a, "hello"); }));
    pair.read(pair.b->expose(memory), 0, copy.data(), copy.size());
    pair.until([&] { return pair.a->events() == 2; });
    EXPECT_TRUE(copy == memory);
    plugin().withdraw(pair.b->net, pair.b->window);
  }
};
NABE_ON_EACH_PROVIDER(Opening);

TEST_P(Opening, DescribesTheNetworkWithinItsLimits) {
  const Node node(provider());
  EXPECT_GE(node.info.packet_size, 256U);
  EXPECT_THAT(node.info.address_size, AllOf(testing::Gt(0U), testing::Le(NABE_NET_MAX_ADDRESS)));
  EXPECT_THAT(node.info.address_text, AllOf(testing::Contains('\0'), testing::StrNe("")));
  EXPECT_TRUE(node.info.wait_fd == -1 || open_descriptors().contains(node.info.wait_fd));
  EXPECT_EQ(node.info.card[0] == '\0', grade_of(provider()) == NABE_NET_SOFTWARE);
  EXPECT_GE(Node(provider(), 1).info.packet_size, 256U);
}

TEST_P(Opening, AnUnknownProviderIsRefusedInASentence) {
  const Node first(provider());  // Libraries keep some descriptors from their first use on.
  const std::set<int> before = open_descriptors();
  EXPECT_THAT([] { Node node("nosuch"); },
              ThrowsMessage<std::runtime_error>(AllOf(HasSubstr("nosuch"), Not(HasSubstr("\n")))));
  EXPECT_EQ(open_descriptors(), before);
}

TEST_P(Opening, ListensOnlyAtTheAddressThatItIsGiven) {
  const std::string wanted = test_ip() ? test_ip() : "127.0.0.1";
  const bool tcp = over_tcp();
  if (!tcp && test_ip()) GTEST_SKIP() << "a card has its own addresses";
  const Node node(provider());
  EXPECT_THAT(listeners(), Each(Field(&Listener::ip, wanted)));
  if (!tcp) return;
  EXPECT_EQ(node.info.ip, wanted);
  EXPECT_THAT(listeners(), Not(IsEmpty()));
}

TEST_P(Opening, NoAddressMeansLoopbackAlsoAcrossHosts) {
  if (!test_ip() || !over_tcp()) GTEST_SKIP() << "it needs NABE_TEST_IP and TCP";
  const Node node(provider(), [](nabe_net_options& options) { options.ip = nullptr; });
  EXPECT_STREQ(node.info.ip, "127.0.0.1");
  EXPECT_THAT(listeners(), Each(Field(&Listener::ip, "127.0.0.1")));
}

TEST_P(Opening, AnAddressThatTheHostLacksIsRefused) {
  if (!test_ip() || !over_tcp()) GTEST_SKIP() << "it needs NABE_TEST_IP and TCP";
  constexpr const char* kNobodys = "203.0.113.77";  // reserved for documentation
  EXPECT_THAT(
      [] { Node node(provider(), [](nabe_net_options& options) { options.ip = kNobodys; }); },
      ThrowsMessage<std::runtime_error>(HasSubstr(kNobodys)));
}

Adjust ports(int first, int last) {
  return [=](nabe_net_options& options) {
    options.first_port = first;
    options.last_port = last;
  };
}

TEST_P(Opening, ListensWithinThePortRange) {
  // Below the ports that the kernel hands out, and wide enough for a few to be taken.
  constexpr int kFirst = 23'100, kLast = 23'163;
  Pair pair(provider(), ports(kFirst, kLast));
  use(pair);
  EXPECT_THAT(listeners(),
              Each(Field(&Listener::port, AllOf(testing::Ge(kFirst), testing::Le(kLast)))));
}

TEST_P(Opening, APortRangeThatIsTakenIsRefusedAndNothingIsKept) {
  if (!over_tcp()) GTEST_SKIP() << "it has no TCP port";
  Pair pair(provider());
  const int taken = listeners().at(0).port;
  const std::set<int> before = open_descriptors();
  EXPECT_THAT([&] { Node node(provider(), ports(taken, taken)); },
              ThrowsMessage<std::runtime_error>(HasSubstr(std::to_string(taken))));
  EXPECT_EQ(open_descriptors(), before);
  use(pair);
}

TEST_P(Opening, AddingAPeerDoesNotConnect) {
  Pair pair(provider());
  const Node third(provider());
  pair.poll();
  const std::set<int> before = open_descriptors();
  pair.a->add(third);
  pair.poll_for(std::chrono::milliseconds(20));
  EXPECT_EQ(open_descriptors(), before);
}

TEST_P(Opening, MayBeRepeatedAndLeavesNoDescriptor) {
  const auto cycle = [] {
    Pair pair(provider());
    use(pair);
  };
  cycle();
  const std::set<int> before = open_descriptors();
  for (int round = 0; round < 8; ++round) cycle();
  EXPECT_EQ(open_descriptors().size(), before.size());
  EXPECT_THAT(listeners(), IsEmpty());
}

TEST_P(Opening, LeavesTheProgramAsItWas) {
  Pair pair(provider());
  use(pair);
  const HostProgram now;
  EXPECT_EQ(now.handlers, before_loading.handlers);
  EXPECT_THAT(now.variables, testing::ContainerEq(before_loading.variables));
  EXPECT_TRUE(CPU_EQUAL(&now.affinity, &before_loading.affinity));
  EXPECT_EQ(now.memory_functions, before_loading.memory_functions);
  EXPECT_EQ(now.inheritable, before_loading.inheritable);
}

TEST_P(Opening, AHealthyJobPrintsNothing) {
  std::fflush(nullptr);
  const int output = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO);
  const int capture = memfd_create("capture", MFD_CLOEXEC);
  dup2(capture, STDOUT_FILENO);
  dup2(capture, STDERR_FILENO);
  EXPECT_NO_THROW({
    Pair pair(provider());
    use(pair);
    pair.a.reset();
    pair.poll_for(std::chrono::milliseconds(20));
  });
  std::fflush(nullptr);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  std::string printed(1000, 0);
  printed.resize(pread(capture, printed.data(), printed.size(), 0));
  for (const int descriptor : {output, errors, capture}) close(descriptor);
  EXPECT_EQ(printed, "");
}

}  // namespace
}  // namespace nabe::net::conformance
