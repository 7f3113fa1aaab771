// The command line of nabe, and of gasnetrun_smp and gasnetrun_ofi, which are the same program.
// CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "core/base/limits.h"
#include "core/base/quantity.h"
#include "tools/nabe/commands.h"

namespace nabe::command {
namespace {

constexpr int kWrongUsage = 2;

void parse(CLI::App& app, const Words& words) { app.parse(Words(words.rbegin(), words.rend())); }

// An option whose text `read` turns into a value, or into nothing if it is not what it `takes`.
template <class Value, class Read>
CLI::Option* add(CLI::App& app, const std::string& names, const char* type, Value& value,
                 const std::string& takes, const char* help, Read read) {
  const auto store = [&value,
                      name = names.starts_with("-n,") ? "-n" : names.substr(names.find(',') + 1),
                      takes, read](const std::string& text) {
    const auto found = read(text);
    if (!found) throw UsageError(name + " is \"" + text + "\"; it takes " + takes);
    value = *found;
  };
  return app.add_option_function<std::string>(names, store, help)->type_name(type)->take_last();
}

CLI::Option* add_count(CLI::App& app, const std::string& names, std::optional<uint32_t>& value,
                       uint32_t least, const char* help) {
  return add(app, names, "N", value, format_text("a whole number from %u", least), help,
             [least](const std::string& text) {
               const std::optional<uint64_t> count = parse_count(text);
               return count && *count >= least && *count <= INT32_MAX ? count : std::nullopt;
             });
}

void add_time(CLI::App& app, const char* name, std::optional<std::chrono::milliseconds>& value,
              const char* help) {
  add(app, name, "TIME", value, "a time such as 30s, 200ms or 5min", help,
      [](const std::string& text) {
        const auto time = parse_duration(text);
        return time && time->count() > 0 ? time : std::nullopt;
      });
}

void add_text(CLI::App& app, const char* name, const char* type, std::optional<std::string>& value,
              const char* help) {
  add(app, name, type, value, "", help,
      [](const std::string& text) { return std::optional(text); });
}

void add_job_shape(CLI::App& app, std::optional<uint32_t>& ranks,
                   std::optional<uint32_t>& neighborhood_size, const char* ranks_help) {
  add_count(app, "-n,--ranks", ranks, 1, ranks_help);
  add_count(app, "--neighborhood-size", neighborhood_size, 0,
            "The most ranks that share memory; the rest talk through the network");
}

CLI::Option* add_json(CLI::App& app, bool& json) {
  return app.add_flag("--json", json, "Print JSON");
}

// Parses a launcher's options, and returns the program and its arguments untouched.
Words parse_launch(CLI::App& app, const Words& words) {
  struct Formatter : CLI::Formatter {
    std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
      return "Usage: " + name + " [OPTIONS] [--] PROGRAM [ARGUMENT...]\n";
    }
  };
  app.formatter(std::make_shared<Formatter>())->prefix_command();
  Words respelt = words;
  for (std::string& word : respelt) {
    if (word == "-np") word = "-n";
    if (word.starts_with("-spawner")) word.insert(0, 1, '-');
  }
  parse(app, respelt);
  const Words rest = app.remaining();
  const bool marked = !rest.empty() && rest[0] == "--";
  if (rest.size() == (marked ? 1 : 0)) throw UsageError("name a program to run");
  if (!marked && rest[0].starts_with('-')) throw UsageError("there is no option " + rest[0]);
  return {words.end() - static_cast<ptrdiff_t>(rest.size()) + (marked ? 1 : 0), words.end()};
}

std::optional<Binding> parse_binding(const std::string& text) {
  const std::string word = CLI::detail::to_lower(text);
  if (word == "core") return Binding::kCore;
  if (word == "numa") return Binding::kNuma;
  return word == "none" ? std::optional(Binding::kNone) : std::nullopt;
}

int run_main(CLI::App& app, const Words& words) {
  RunOptions options;
  add_job_shape(app, options.ranks, options.neighborhood_size,
                "Ranks to start (default: GASNET_PSHM_NODES, or one a host)");
  add_text(app, "--hosts", "A,B", options.hosts,
           "Start the ranks on these hosts, through the site's launcher; A:4 puts four on A, @FILE "
           "reads a file, and auto takes GASNet's variables or the batch allocation");
  add(app, "--bind", "core|numa|none", options.binding, "core, numa or none",
      "Give each rank a core, or a NUMA node (default: none)", parse_binding);
  app.add_flag("--label", options.label, "Print whole lines, each prefixed by its rank");
  add_time(app, "--timeout", options.timeout,
           "After this long, say who waits for whom and end the job with status 124");
  app.add_flag("--dry-run", options.dry_run, "Print what would be started, and start nothing");
  options.program = parse_launch(app, words);
  return run(options);
}

int gasnetrun_main(CLI::App& app, const Words& words) {
  RunOptions options;
  std::optional<uint32_t> cores;
  std::optional<std::string> unused, spawner;
  add_count(app, "-n", options.ranks, 1, "Ranks to start (also -np)")->required();
  add_count(app, "-N", options.host_count, 1,
            "Hosts to use, of those in GASNet's variables or the batch allocation");
  add_count(app, "-c", cores, 0, "Cores to bind each rank to (default: 0, no binding)");
  add_text(app, "-E", "A,B", unused, "No effect: every variable reaches the ranks");
  app.add_flag("-v", options.verbose, "Print what is started");
  app.add_flag("-t", options.dry_run, "Print what would be started, and start nothing");
  app.add_flag("-k")->description("No effect: there are no temporary files to keep");
  add_text(app, "--spawner", "NAME", spawner,
           "With mpi or pmi, use the site's launcher even on one host");
  options.program = parse_launch(app, words);
  if (cores > 0U) {
    options.binding = Binding::kCore;
    options.cores_per_rank = cores.value_or(1);
  }
  if (app.get_name() == "gasnetrun_smp") {
    if (options.host_count > 1U) throw UsageError("-N must be 1; gasnetrun_ofi spans hosts");
  } else {
    options.is_gasnetrun_ofi = true;
    const char* preset = std::getenv("GASNET_OFI_SPAWNER");
    options.spawner = CLI::detail::to_lower(spawner.value_or(preset ? preset : ""));
  }
  return run(options);
}

int status_main(CLI::App& app, const Words& words) {
  StatusOptions options;
  add_count(app, "PID", options.pid, 1, "The launcher or any rank; without it, list your jobs")
      ->type_name("");
  app.add_flag("-w,--watch", options.watch, "Report every second, until the job ends");
  add_json(app, options.json);
  parse(app, words);
  return status(options);
}

int info_main(CLI::App& app, const Words& words) {
  InfoOptions options;
  add_json(app, options.json);
  parse(app, words);
  return info(options);
}

int doctor_main(CLI::App& app, const Words& words) {
  DoctorOptions options;
  add_json(app, options.json);
  parse(app, words);
  return doctor(options);
}

int bench_main(CLI::App& app, const Words& words) {
  BenchOptions options;
  std::optional<std::string> sizes;
  app.add_option("NAME", options.names,
                 "What to measure: names, groups, patterns or all (default: the basic ones)")
      ->type_name("");
  app.add_flag("-l,--list", options.list, "List the measurements, and run none");
  add_text(app, "-s,--sizes", "LIST", sizes,
           "Sizes such as 8,4K; a ladder such as 1-64M; or even steps such as 0-256/8");
  app.add_flag("--sweep", options.sweep,
               "Every size up to 64 MiB, and without a NAME every measurement; takes minutes");
  add_time(app, "-t,--time", options.time, "Time for each point (default: 20ms to 200ms)");
  add_job_shape(app, options.ranks, options.neighborhood_size,
                "Ranks to start, unless a launcher has (default: 2)");
  add_count(app, "--peer", options.peer, 1,
            "Rank 0's partner (default: a neighbour, and a rank across the network)");
  add_json(app, options.json);
  add_text(app, "--svg", "FILE", options.svg, "Also draw a chart");
  parse(app, words);
  options.sizes = sizes.value_or("");
  return bench(options);
}

int settings_main(CLI::App& app, const Words& words) {
  parse(app, words);
  return settings();
}

struct Command {
  const char* name;
  const char* summary;
  const char* example;
  int (*main)(CLI::App& app, const Words& words);
};

constexpr auto kCommands = std::to_array<Command>({
    {"run", "Start a program as the ranks of one job", "-n 4 --label ./program its arguments",
     run_main},
    {"status", "Look into a running job: what each rank is doing, and who waits for whom",
     "4711 --watch", status_main},
    {"info", "Show a job's hosts, neighborhoods and ranks; run alone, show this machine",
     "--json\n  nabe run -n 4 --neighborhood-size 2 nabe info", info_main},
    {"doctor", "Check limits, settings and plugins, and test each transport", "--json",
     doctor_main},
    {"bench", "Measure latency, rate and bandwidth", "am put --sizes 8-1M --svg chart.svg",
     bench_main},
    {"settings", "List the environment variables that Nabe reads", "| grep SEGSIZE", settings_main},
});

constexpr Command kGasnetrun = {"", "Start a program as the ranks of one job, as nabe run does",
                                "-n 4 ./program its arguments", gasnetrun_main};

constexpr Command kSelfTest = {"", "", "", [](CLI::App&, const Words&) { return self_test(); }};

int overview_main(CLI::App& app, const Words& words) {
  app.set_version_flag("-V,--version", std::string("nabe ") + kVersion);
  app.require_subcommand();
  std::string names;
  for (const Command& command : kCommands) {
    app.add_subcommand(command.name, command.summary);
    names.append(names.empty() ? "" : ", ").append(command.name);
  }
  if (words.empty() || !words[0].starts_with('-')) {
    throw UsageError((words.empty() ? "name a command" : "there is no command " + words[0]) +
                     "; the commands are " + names);
  }
  parse(app, {words[0]});
  return kWrongUsage;
}

constexpr Command kOverview = {"", "Start, inspect and measure Nabe jobs", "run -n 4 ./program",
                               overview_main};

int execute(const std::string& name, const Command& command, const Words& words) {
  CLI::App app(command.summary, name);
  app.footer("Example:\n  " + name + " " + command.example);
  const auto complain = [&](const std::exception& error, int status) {
    const std::string hint = status == kWrongUsage ? "\nSee " + name + " --help." : "";
    std::cerr << name + ": " + error.what() + hint + "\n";
    return status;
  };
  try {
    const int status = command.main(app, words);
    if (fflush(stdout) != 0 || ferror(stdout)) throw std::runtime_error("cannot write the output");
    return status;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain(error, kWrongUsage);
  } catch (const UsageError& error) {
    return complain(error, kWrongUsage);
  } catch (const std::exception& error) {
    return complain(error, 1);
  }
}

int dispatch(const std::string& name, Words words) {
  if (name.starts_with("gasnetrun_")) return execute(name, kGasnetrun, words);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty()) return execute("nabe", kOverview, words);
  const Words rest(words.begin() + 1, words.end());
  if (words[0] == kUnwrapCommand) return unwrap(rest);
  if (words[0] == kSelfTestCommand) return execute("nabe", kSelfTest, rest);
  for (const Command& command : kCommands) {
    if (words[0] == command.name) return execute("nabe " + words[0], command, rest);
  }
  return execute("nabe", kOverview, words);
}

}  // namespace
}  // namespace nabe::command

int main(int argc, char** argv) {
  return nabe::command::dispatch(program_invocation_short_name, {argv + 1, argv + argc});
}
