// Plays the scene that its argument names, in a job of its own. scenes_test.sh judges the outcome.
#include <nabe/nabe.hpp>

#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

namespace {

// On rank 1, while the others wait.
void throw_here() {
  if (nabe::rank() == 1) throw std::runtime_error("out of tea");
  nabe::world().barrier();
}

// The first handler's word, as a faulty peer might send it.
void forge(int32_t word, size_t span_bytes) {
  const nabe::Handler handler([](int, std::span<const double>) { std::puts("handled"); });
  const std::array<int32_t, 2> words = {0, word};
  const std::array<double, 2> values = {};
  if (span_bytes == 0) nabe_cxx_request(0, &words[1], 1, nullptr, 0);
  nabe_cxx_request(0, words.data(), 2, values.data(), span_bytes);
}

const std::map<std::string, void (*)()> kScenesInAJob = {
    {"throw", throw_here},
    {"throw-past-handler",
     [] {
       const nabe::Handler handler([] {});
       throw_here();
     }},
    {"throw-past-team",
     [] {
       const nabe::OwnedTeam team = nabe::world().split(0);
       throw_here();
     }},
    {"throw-past-collective",
     [] {
       if (nabe::rank() != 1) nabe::wait_until([] { return false; });
       const nabe::Event event = nabe::world().barrier_async();
       throw_here();
     }},
    {"throw-in-handler",
     [] { nabe::Handler([] { throw std::runtime_error("out of tea"); }).send(0); }},
    {"return-early",
     [] {
       if (nabe::rank() != 1) nabe::world().barrier();
     }},
    {"drop", [] { const nabe::Event event = nabe::segment().get_async({}); }},
    {"overwrite",
     [] {
       nabe::Event event = nabe::world().barrier_async();
       event = nabe::Event();
     }},
    {"index", [] { nabe::segment<int>(0).subspan(0, 4)[4].store(1); }},
    {"put", [] { nabe::segment<int>(0).subspan(0, 4).put(std::vector<int>(5)); }},
    {"subspan", [] { nabe::segment<int>(0).subspan(0, 4).subspan(5).put({}); }},
    {"not-local", [] { nabe::segment<int>(0).local()[0] = 1; }},
    {"gather",
     [] {
       std::array<int, 3> values = {};
       nabe::world().all_gather_async(values, values).wait();
     }},
    {"all-to-all", [] { std::ignore = nabe::world().all_to_all(std::vector<int>(3)); }},
    {"no-such-rank", [] { nabe::Handler([] {}).send(9); }},
    {"long-span", [] { nabe::Handler([](std::string_view) {}).send(0, std::string(70000, 'x')); }},
    {"different-handlers",
     [] {
       if (nabe::rank() == 0) nabe::Handler([](int) {}).send(0, 1);
       if (nabe::rank() != 0) nabe::Handler([](float) {}).send(0, 1);
     }},
    {"quiesce-or-reduce",
     [] {
       std::array<uint64_t, 2> values = {};  // as many as quiesce() reduces
       nabe::rank() == 0 ? nabe::quiesce() : nabe::world().all_reduce_async(values).wait();
     }},
    {"quiesce-or-destroy",
     [] {
       const nabe::Handler handler([] {});
       if (nabe::rank() == 0) nabe::quiesce();
     }},
    {"handler-or-gather",
     [] {
       if (nabe::rank() == 0) const nabe::Handler handler([] {});
       std::ignore = nabe::world().all_gather(std::array<uint64_t, 2>{});
     }},
    {"send-in-handler",
     [] {
       const nabe::Handler second([] {});
       nabe::Handler([&] { second.send(0); }).send(0);
     }},
    {"forged-well", [] { forge(1024, 8); }},
    {"forged-word", [] { forge(2048, 8); }},
    {"forged-short", [] { forge(1024, 0); }},
    {"forged-ragged", [] { forge(1024, 12); }},
};

int gasnet_messages = 0;

void finish_and_go_on() {
  nabe::Rank rank = 0;
  {
    const nabe::Job job({.segment_bytes = 1000, .ranks = 3});
    rank = nabe::rank();
    gex_AM_Entry_t entry = {};
    entry.gex_fnptr = reinterpret_cast<gex_AM_Fn_t>(+[](gex_Token_t) { ++gasnet_messages; });
    entry.gex_flags = GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST;
    gex_EP_RegisterHandlers(gex_TM_QueryEP(nabe::world().handle()), &entry, 1);
    nabe::world().barrier();
    for (int i = 0; i < 1000; ++i) {
      gex_AM_RequestShort0(nabe::world().handle(), (rank + 1) % 3, entry.gex_index, 0);
    }
  }
  std::printf("rank %u goes on after %d messages\n", rank, gasnet_messages);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string scene = argc == 2 ? argv[1] : "";
  if (scene == "finish") {
    finish_and_go_on();
  } else if (scene == "too-early") {
    nabe::world().barrier();
  } else if (scene == "too-late") {
    {
      const nabe::Job job;
    }
    nabe::world().barrier();
  } else if (scene == "huge") {
    const nabe::Job job({.segment_bytes = size_t{1} << 60});
  } else {
    const nabe::Job job;
    kScenesInAJob.at(scene)();
  }
} catch (const std::runtime_error& error) {
  std::printf("caught: %s\n", error.what());
}
