#include "net/pmi/wire.h"

#include <algorithm>
#include <memory>

#include "net/pmi/connection.h"
#include "net/pmi/mpi.h"
#include "net/pmi/text.h"

namespace nabe::net::pmi {
namespace {

// Slurm ignores a second `init`. After this long, a question that it does answer follows.
constexpr int kInitPatienceMs = 2000;

std::runtime_error unexpected(const Message& request, const Message& reply) {
  std::string text = reply.bytes().substr(0, 160);
  std::ranges::replace_if(text, [](char c) { return c < ' '; }, ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return std::runtime_error("the launcher answered the PMI request " + request.command() +
                            " with \"" + text + "\"");
}

Message call(Connection& connection, const Message& request, std::string_view expected) {
  const std::unique_lock turn = connection.lock();
  connection.send(request);
  Message reply = connection.receive();
  if (reply.command() == "appnum") reply = connection.receive();  // see greet_slurm()
  if (reply.command() != expected || reply.reports_failure()) throw unexpected(request, reply);
  return reply;
}

Message init(int version) {
  return Message::of_version_1(version == 1 ? "cmd=init pmi_version=1 pmi_subversion=1"
                                            : "cmd=init pmi_version=2 pmi_subversion=0");
}

// Returns the version to speak. PMI-1 is preferred, since Hydra's PMI-2 fence waits for nobody.
int greet(Connection& connection) {
  connection.send(init(1));
  const Message reply = connection.receive();
  if (reply.command() != "response_to_init") throw unexpected(init(1), reply);
  if (!reply.reports_failure() && reply.field("pmi_version") != "2") return 1;
  call(connection, init(2), "response_to_init");
  return 2;
}

// Slurm takes one `init` from a task, and then speaks only that version.
int greet_slurm(Connection& connection) {
  const int version = version_for_mpi();
  if (mpi_has_started()) return version;
  connection.send(init(version));
  // An MPI that is linked statically, or uses sessions, may have started unseen.
  if (version == 1 && !connection.has_reply_within(kInitPatienceMs)) {
    connection.send(Message::of_version_1("cmd=get_appnum"));
  }
  const Message reply = connection.receive();
  if (reply.command() == "appnum") return 1;
  if (reply.command() != "response_to_init") throw unexpected(init(version), reply);
  return reply.field("pmi_version") == "2" ? 2 : 1;
}

class Version1 : public Store {
 public:
  Version1(Connection& connection, uint32_t rank, uint32_t size) : connection_(connection) {
    rank_ = rank;
    size_ = size;
    const uint32_t longest = number_in(ask("get_maxes", "maxes").field("vallen_max"), "vallen_max");
    // The launcher's limit counts a terminator.
    value_limit_ = std::min<size_t>(value_limit_, std::max(longest, 16U) - 1);
    space_ = " kvsname=" + ask("get_my_kvsname", "my_kvsname").field("kvsname");
  }

  void put(const std::string& key, const std::string& value) override {
    ask("put" + space_ + " key=" + key + " value=" + value, "put_result");
  }
  void fence() override { ask("barrier_in", "barrier_out"); }
  std::string get(uint32_t /*owner*/, const std::string& key) override {
    return ask("get" + space_ + " key=" + key, "get_result").field("value");
  }
  void finalize() override { ask("finalize", "finalize_ack"); }
  void abort(int status) override {
    connection_.send(Message::of_version_1("cmd=abort exitcode=" + std::to_string(status)));
  }

 private:
  Message ask(const std::string& request, std::string_view reply) {
    return call(connection_, Message::of_version_1("cmd=" + request), reply);
  }

  Connection& connection_;
  std::string space_;
};

class Version2 : public Store {
 public:
  Version2(Connection& connection, uint32_t rank) : connection_(connection) {
    const std::string job = variable("PMI_JOBID");
    const Message place =
        ask("fullinit", (job.empty() ? "" : "pmijobid=" + job + ";") +
                            "pmirank=" + std::to_string(rank) + ";threaded=FALSE;");
    rank_ = number_in(place.field("rank"), "the rank from PMI-2");
    size_ = number_in(place.field("size"), "the size from PMI-2");
    job_ = ask("job-getid").field("jobid");
  }

  void put(const std::string& key, const std::string& value) override {
    ask("kvs-put", "key=" + key + ";value=" + value + ";");
  }
  void fence() override { ask("kvs-fence"); }
  std::string get(uint32_t owner, const std::string& key) override {
    const Message reply =
        ask("kvs-get", "jobid=" + job_ + ";srcid=" + std::to_string(owner) + ";key=" + key + ";");
    if (reply.field("value").empty()) throw std::runtime_error("PMI-2 has no key " + key);
    return reply.field("value");
  }
  void finalize() override { ask("finalize"); }
  void abort(int /*status*/) override {
    connection_.send(Message::of_version_2("cmd=abort;isworld=TRUE;msg=a rank ended the job;"));
  }

 private:
  Message ask(const std::string& command, const std::string& fields = "") {
    return call(connection_, Message::of_version_2("cmd=" + command + ";" + fields),
                command + "-response");
  }

  Connection& connection_;
  std::string job_;
};

}  // namespace

Store* join_by_socket(pid_t launcher, bool is_slurm) {
  const uint32_t rank = number_in_variable("PMI_RANK");
  auto connection = std::make_unique<Connection>(inherited_line(launcher));
  const int version = is_slurm ? greet_slurm(*connection) : greet(*connection);
  std::unique_ptr<Store> store;
  if (version == 1) {
    store = std::make_unique<Version1>(*connection, rank, number_in_variable("PMI_SIZE"));
  } else {
    store = std::make_unique<Version2>(*connection, rank);
  }
  connection.release()->share(version, is_slurm);
  return store.release();
}

Store* join_by_port() {
  const std::string id = std::to_string(number_in_variable("PMI_ID"));
  auto connection = std::make_unique<Connection>(dialled_line());
  call(*connection, Message::of_version_1("cmd=initack pmiid=" + id), "initack");
  const uint32_t size = number_in(connection->receive().field("size"), "the size from PMI_PORT");
  const uint32_t rank = number_in(connection->receive().field("rank"), "the rank from PMI_PORT");
  connection->receive();  // the debug level
  call(*connection, init(1), "response_to_init");
  auto store = std::make_unique<Version1>(*connection, rank, size);
  connection.release()->share(1, false);
  return store.release();
}

}  // namespace nabe::net::pmi
