// The assignment of cards, on made-up machines that hwloc reads from XML.
#include "net/cards/cards.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "net/cards/card_setting.h"

namespace nabe::net {
namespace {

using testing::ElementsAre;

// CPUs `first` to `last`, as a mask.
constexpr uint64_t cpus(unsigned first, unsigned last) { return (2UL << last) - (1UL << first); }
constexpr uint64_t cpu(unsigned number) { return cpus(number, number); }
constexpr uint64_t kUnbound = cpus(0, 15);

// Two packages of two NUMA domains of four CPUs. Domain n has the cards that `cards` gives it, and
// the first of those has the PCI address 0000:1n:00.0.
class Machine {
 public:
  explicit Machine(std::map<unsigned, std::vector<std::string>> cards, uint64_t allowed = kUnbound)
      : cards_(std::move(cards)), path_(testing::TempDir() + "machine.xml") {
    xml_ << std::hex << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n";
    begin("Machine", 0, kUnbound, 0xf) << " allowed_cpuset=\"0x" << allowed << "\">\n";
    for (const unsigned package : {0, 1}) {
      begin("Package", package, cpus(8 * package, 8 * package + 7), 3 << 2 * package) << ">\n";
      add_domain(2 * package);
      add_domain(2 * package + 1);
      xml_ << "</object>\n";
    }
    std::ofstream(path_) << xml_.str() << "</object>\n</topology>\n";
    setenv("HWLOC_XMLFILE", path_.c_str(), 1);
  }
  Machine(const Machine&) = delete;
  ~Machine() { unsetenv("HWLOC_XMLFILE"); }

 private:
  std::ostream& begin(const char* type, unsigned index, uint64_t set, uint64_t nodes) {
    return xml_ << "<object type=\"" << type << "\" os_index=\"" << std::to_string(index)
                << "\" cpuset=\"0x" << set << "\" complete_cpuset=\"0x" << set << "\" nodeset=\"0x"
                << nodes << "\" complete_nodeset=\"0x" << nodes << '"';
  }

  void add_domain(unsigned domain) {
    const uint64_t set = cpus(4 * domain, 4 * domain + 3), node = 1U << domain;
    begin("Group", domain, set, node) << ">\n";
    begin("NUMANode", domain, set, node) << "/>\n";
    for (unsigned unit = 4 * domain; unit < 4 * domain + 4; ++unit) {
      begin("PU", unit, cpu(unit), node) << "/>\n";
    }
    unsigned slot = 0;
    for (const std::string& name : cards_[domain]) {
      xml_ << R"(<object type="PCIDev" pci_busid="0000:1)" << domain << ":0" << slot++
           << R"(.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">)"
           << R"(<object type="OSDev" osdev_type="3" name=")" << name << "\"/></object>\n";
    }
    xml_ << "</object>\n";
  }

  std::map<unsigned, std::vector<std::string>> cards_;
  std::string path_;
  std::ostringstream xml_;
};

// The name of the card that each rank chooses.
std::vector<std::string> chosen(const std::vector<Card>& cards,
                                const std::vector<uint64_t>& bindings) {
  std::vector<nabe_net_cpus> host;
  host.reserve(bindings.size());
  for (const uint64_t mask : bindings) host.push_back({{mask}});
  nabe_net_options options{};
  options.host_cpus = host.data();
  options.host_ranks = host.size();
  std::vector<std::string> names;
  for (; options.host_index < host.size(); ++options.host_index) {
    names.push_back(cards.at(choose_card(cards, options)).name);
  }
  return names;
}

TEST(Cards, EachRankTakesTheCardOfItsDomain) {
  const Machine machine({{0, {"d"}}, {1, {"a"}}, {2, {"c"}}, {3, {"b"}}});
  EXPECT_THAT(chosen({{"a"}, {"b"}, {"c"}, {"d"}}, {cpu(0), cpu(5), cpus(8, 11), cpu(15), cpu(1)}),
              ElementsAre("d", "a", "c", "b", "d"));
}

TEST(Cards, ADomainWithoutACardStaysInItsPackage) {
  const Machine machine({{1, {"a"}}, {2, {"b"}}});
  EXPECT_THAT(chosen({{"a"}, {"b"}}, {cpu(12), cpu(13), cpu(0)}), ElementsAre("b", "b", "a"));
}

TEST(Cards, RanksDealtToPackagesInTurnUseEveryCard) {
  const Machine machine({{0, {"a", "b"}}, {2, {"c", "d"}}});
  const uint64_t left = cpus(0, 7), right = cpus(8, 15);
  EXPECT_THAT(chosen({{"a"}, {"b"}, {"c"}, {"d"}}, {left, right, left, right, left, right}),
              ElementsAre("a", "c", "b", "d", "a", "c"));
}

TEST(Cards, UnboundRanksShareAllCardsEvenly) {
  const Machine machine({{0, {"a", "b"}}, {3, {"c"}}});
  EXPECT_THAT(chosen({{"a"}, {"b"}, {"c"}}, {kUnbound, ~0UL, 0, kUnbound, kUnbound, kUnbound}),
              ElementsAre("a", "b", "c", "a", "b", "c"));
}

TEST(Cards, UnboundRanksTakeWhatBoundOnesLeave) {
  const Machine machine({{0, {"a"}}, {2, {"b"}}});
  EXPECT_THAT(chosen({{"a"}, {"b"}}, {kUnbound, kUnbound, cpu(0), cpu(1)}),
              ElementsAre("b", "b", "a", "a"));
}

TEST(Cards, APackageWithoutACardSharesThoseOfTheOther) {
  const Machine machine({{0, {"a"}}, {1, {"b"}}});
  EXPECT_THAT(chosen({{"a"}, {"b"}}, {cpu(8), cpu(9), cpu(0), cpu(12)}),
              ElementsAre("b", "a", "a", "b"));
}

TEST(Cards, APciAddressFindsACardThatHwlocNamesOtherwise) {
  const Machine machine({{0, {"hsn1"}}, {3, {"hsn0"}}});
  EXPECT_THAT(chosen({{"cxi0", "0000:13:00.0"}, {"cxi1", "0000:10:00.0"}}, {cpu(0), cpu(15)}),
              ElementsAre("cxi1", "cxi0"));
}

TEST(Cards, CardsThatHwlocLacksAreSharedEvenlyInWhateverOrderTheyAreListed) {
  const Machine machine({});
  EXPECT_THAT(chosen({{"b"}, {"a"}}, {cpu(0), cpu(1), cpu(2)}), ElementsAre("a", "b", "a"));
}

TEST(Cards, ARankCountsThoseOutsideItsControlGroup) {
  const Machine machine({{0, {"a"}}, {2, {"b"}}}, cpus(0, 3));
  EXPECT_THAT(chosen({{"a"}, {"b"}}, {cpu(8), cpu(9), cpu(0)}), ElementsAre("b", "b", "a"));
}

TEST(Cards, WithoutAListOfRanksTheIndexSpreadsThem) {
  const Machine machine({{0, {"a"}}, {2, {"b"}}});
  const Card cards[] = {{"a"}, {"b"}};
  nabe_net_options options{};
  EXPECT_EQ(choose_card(cards, options), 0U);
  options.host_index = 3;
  EXPECT_EQ(choose_card(cards, options), 1U);
}

TEST(Cards, NoCardOrARankOutsideTheListIsRefused) {
  const Machine machine({});
  const Card cards[] = {{"a"}, {"b"}};
  const nabe_net_cpus host{};
  nabe_net_options options{};
  EXPECT_THROW(choose_card({}, options), std::invalid_argument);
  options.host_cpus = &host;
  options.host_ranks = options.host_index = 1;
  EXPECT_THROW(choose_card(cards, options), std::invalid_argument);
}

// The value of the family CARD for a rank on these CPUs. Each variable is given by its suffix.
std::string setting(const std::map<std::string, std::string>& variables, uint64_t binding,
                    uint32_t host_index = 0) {
  const Machine machine({});
  const std::vector<nabe_net_cpus> host(host_index + 1, {{binding}});
  nabe_net_options options{};
  options.host_cpus = host.data();
  options.host_ranks = host.size();
  options.host_index = host_index;
  for (const auto& [suffix, value] : variables) setenv(("CARD" + suffix).c_str(), value.c_str(), 1);
  std::string result;
  try {
    const CardSetting found = read_card_setting("CARD", options);
    result = found.variable + "=" + found.value;
  } catch (const std::runtime_error& refusal) {
    result = refusal.what();
  }
  for (const auto& [suffix, value] : variables) unsetenv(("CARD" + suffix).c_str());
  return result;
}

TEST(CardSetting, ARanksPackageNamesItsVariableAndThePlainOneIsTheDefault) {
  const std::map<std::string, std::string> variables{{"", "any"}, {"_1", "right"}};
  EXPECT_EQ(setting(variables, cpu(9)), "CARD_1=right");
  EXPECT_EQ(setting(variables, cpu(0)), "CARD=any");
  EXPECT_EQ(setting(variables, kUnbound), "CARD=any");
  EXPECT_EQ(setting({}, kUnbound), "CARD=");
}

TEST(CardSetting, TheTypeChoosesWhatIsCounted) {
  EXPECT_EQ(setting({{"_TYPE", "node"}, {"_0_2", "x"}}, cpu(1) | cpu(8)), "CARD_0_2=x");
  EXPECT_EQ(setting({{"_TYPE", "PU/8"}, {"_1", "x"}}, cpus(9, 12)), "CARD_1=x");
  EXPECT_EQ(setting({{"_TYPE", "HRank % 0x4"}, {"_2", "x"}}, cpu(0), 6), "CARD_2=x");
  EXPECT_EQ(setting({{"_TYPE", "None"}, {"_0", "x"}, {"", "y"}}, cpu(0)), "CARD=y");
}

TEST(CardSetting, ATypeThatCannotBeUsedIsRefusedByName) {
  for (const std::string type : {"Sprocket", "JRank", "HRank%0", "HRank/2/2", "HRank%"}) {
    EXPECT_THAT(setting({{"_TYPE", type}, {"_0", "x"}}, cpu(0)),
                testing::StartsWith("CARD_TYPE is '" + type + "'"));
  }
}

}  // namespace
}  // namespace nabe::net
