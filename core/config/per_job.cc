#include "core/config/per_job.h"

#include <vector>

namespace nabe {
namespace {

constinit std::mutex undoings_mutex;

std::vector<std::function<void()>>& undoings() {
  static auto* list = new std::vector<std::function<void()>>;
  return *list;
}

}  // namespace

void when_job_is_left(std::function<void()> undo) {
  const std::lock_guard lock(undoings_mutex);
  undoings().push_back(std::move(undo));
}

void undo_job_state() {
  while (!undoings().empty()) {
    const std::function<void()> undo = std::move(undoings().back());
    undoings().pop_back();
    undo();
  }
}

}  // namespace nabe
