// How people and schedulers write hosts. Each function gives at least one host, or throws a
// UsageError that names `source`, the text at fault and the remedy.
#pragma once

#include "tools/nabe/hosts.h"

namespace nabe::command {

// NAME or NAME:RANKS, between commas or blanks. A name may hold ranges, as in node[01-04,9].
std::vector<Host> parse_host_list(const std::string& text, const std::string& source);
// The same, with GASNet's other separators as well: '/', ';', and a ':' that no count follows.
std::vector<Host> parse_server_list(const std::string& text, const std::string& source);
// One host a line: NAME, NAME:SLOTS or NAME slots=SLOTS. A '#' starts a comment.
std::vector<Host> read_host_file(const std::string& path, const std::string& source);

}  // namespace nabe::command
