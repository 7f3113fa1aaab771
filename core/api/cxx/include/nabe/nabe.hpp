// Nabe's C++20 API; docs/cxx.md is its manual. It mixes freely with the GASNet-EX calls.
// Ranks are the job's unless said otherwise, and a mistake ends the job with a message.
#pragma once

#if __cplusplus < 202002L
#error "<nabe/nabe.hpp> needs C++20; compile with -std=c++20"
#endif

#include "cxx/event.hpp"
#include "cxx/handler.hpp"
#include "cxx/job.hpp"
#include "cxx/memory.hpp"
#include "cxx/team.hpp"
