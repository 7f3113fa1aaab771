#!/bin/bash
# <nabe/nabe.hpp> needs no definitions and gives no warnings, and refuses what cannot be sent.
set -euo pipefail
flags=(-std=c++20 -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -Icore/base/abi)
for folder in core/api/*/include; do flags+=("-I$folder"); done

# BUILD has GCC compile the same file.
clang++-22 "${flags[@]}" -DGASNET_SEQ core/api/cxx/scenes.cc

errors=$(g++ "${flags[@]}" -xc++ - 2>&1 <<'END' || true
#include <nabe/nabe.hpp>
void mistakes() {
  nabe::world().barrier_async();
  nabe::Handler pointer([](const char*) {});
  nabe::Handler two([](std::string_view, std::span<const int>) {});
  nabe::segment<int>().put_async(std::vector<int>(3)).wait();
}
END
)
for message in 'wait for the event' 'other than pointers' 'at most one span' LastingBuffer; do
  grep -qF "$message" <<<"$errors" || {
    printf 'no error says "%s":\n%s\n' "$message" "$errors"
    exit 1
  }
done
