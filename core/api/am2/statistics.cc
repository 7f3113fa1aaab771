// An endpoint's counts, in AMUDP's structure and as text.
#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>

#include "core/api/am2/front.h"
#include "core/base/quantity.h"

using namespace nabe;
using namespace nabe::am2;

const amudp_stats_t AMUDP_initial_stats = [] {
  amudp_stats_t stats = {};
  stats.RequestMinLatency = UINT64_MAX;
  return stats;
}();

int AMUDP_GetEndpointStatistics(ep_t ep, amudp_stats_t* stats) {
  if (!given(__func__, ep, stats)) return AM_ERR_BAD_ARG;
  *stats = AMUDP_initial_stats;
  stats->ReturnedMessages = ep->returned;
  for (unsigned i = 0; i < amudp_NumCategories; ++i) {
    const auto& requests = ep->traffic[0][i];
    const auto& replies = ep->traffic[1][i];
    const size_t overhead = sizeof(Envelope) + offset_bytes(i);
    stats->RequestsSent[i] = requests.sent;
    stats->RequestsReceived[i] = requests.received;
    stats->RequestDataBytesSent[i] = requests.bytes_sent;
    stats->RequestTotalBytesSent[i] = requests.bytes_sent + requests.sent * overhead;
    stats->RepliesSent[i] = replies.sent;
    stats->RepliesReceived[i] = replies.received;
    stats->ReplyDataBytesSent[i] = replies.bytes_sent;
    stats->ReplyTotalBytesSent[i] = replies.bytes_sent + replies.sent * overhead;
    stats->TotalBytesSent += stats->RequestTotalBytesSent[i] + stats->ReplyTotalBytesSent[i];
  }
  return AM_OK;
}

int AMUDP_ResetEndpointStatistics(ep_t ep) {
  if (!given(__func__, ep)) return AM_ERR_BAD_ARG;
  ep->traffic = {};
  ep->returned = 0;
  return AM_OK;
}

int AMUDP_AggregateStatistics(amudp_stats_t* sum, const amudp_stats_t* more) {
  if (!given(__func__, sum, more)) return AM_ERR_BAD_ARG;
  using Counts = std::array<uint64_t, sizeof(amudp_stats_t) / sizeof(uint64_t)>;
  const amudp_stats_t before = *sum;
  Counts counts = std::bit_cast<Counts>(before);
  std::ranges::transform(counts, std::bit_cast<Counts>(*more), counts.begin(), std::plus());
  *sum = std::bit_cast<amudp_stats_t>(counts);
  sum->RequestMinLatency = std::min(before.RequestMinLatency, more->RequestMinLatency);
  sum->RequestMaxLatency = std::max(before.RequestMaxLatency, more->RequestMaxLatency);
  return AM_OK;
}

const char* AMUDP_DumpStatistics(void* file, const amudp_stats_t* stats, int /*of_whole_job*/) {
  if (!given(__func__, stats)) return "";
  static auto* text = new std::string;
  *text = format_text("%-18s%16s%16s%16s\n", "", "Short", "Medium", "Long");
  const auto row = [](const char* name, const uint64_t* counts) {
    *text += format_text("%-18s%16" PRIu64 "%16" PRIu64 "%16" PRIu64 "\n", name, counts[0],
                         counts[1], counts[2]);
  };
  row("Requests sent", stats->RequestsSent);
  row("Requests received", stats->RequestsReceived);
  row("Request bytes", stats->RequestDataBytesSent);
  row("Replies sent", stats->RepliesSent);
  row("Replies received", stats->RepliesReceived);
  row("Reply bytes", stats->ReplyDataBytesSent);
  *text += format_text("%" PRIu64 " bytes with envelopes, %" PRIu64 " messages returned\n",
                       stats->TotalBytesSent, stats->ReturnedMessages);
  if (file) std::fputs(text->c_str(), static_cast<FILE*>(file));
  return text->c_str();
}
