// What tests tell the mock and learn from it.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>

#include "device.hpp"

namespace mock {
namespace {

struct injection {
  int status, times, skipped;
};

struct shared_state {
  std::recursive_mutex mutex;
  std::map<std::string, injection, std::less<>> injections;
  std::vector<std::string> violations;
  std::optional<std::vector<event>> events;
  bool is_ruined = false;
  std::size_t handles = 0;
  std::size_t shared_bytes = 0;
};

/// Never destroyed, like the queues that use it.
shared_state& state() {
  static auto* const only = [] {
    std::atexit([] {
      for (const std::string& rule : state().violations)
        std::fprintf(stderr, "A rule of CUDA was broken: %s\n", rule.c_str());
      if (!state().violations.empty()) std::_Exit(1);
    });
    return new shared_state;
  }();
  return *only;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(state().mutex); }

bool require(bool condition, std::string_view rule) {
  if (!condition) state().violations.emplace_back(rule);
  return condition;
}

void ruin(std::string_view rule) { require(std::exchange(state().is_ruined, true), rule); }
bool is_ruined() { return state().is_ruined; }

const char* last_violation() {
  return state().violations.empty() ? "it was injected" : state().violations.back().c_str();
}

std::vector<std::string> take_violations() {
  const auto mine = lock();
  state().is_ruined = false;
  return std::exchange(state().violations, {});
}

void inject(std::string_view function, int status, int times, int skipped) {
  const auto mine = lock();
  state().injections[std::string(function)] = {status, times, skipped};
}

int injected(std::string_view function) {
  const auto found = state().injections.find(function);
  if (found == state().injections.end() || found->second.skipped-- > 0) return 0;
  const int status = found->second.status;
  if (--found->second.times == 0) state().injections.erase(found);
  return status;
}

void log(const event& what) {
  if (state().events) state().events->push_back(what);
}

event_log::event_log() {
  const auto mine = lock();
  state().events.emplace();
}

event_log::~event_log() {
  const auto mine = lock();
  state().events.reset();
}

std::vector<event> event_log::take() {
  const auto mine = lock();
  return std::exchange(*state().events, {});
}

void count_handles(int change) { state().handles += change; }

std::size_t open_handles() {
  const auto mine = lock();
  return state().handles;
}

std::size_t reserve_shared_memory(std::size_t bytes) {
  std::size_t& used = state().shared_bytes;
  require(used + bytes <= shared_memory_bytes, "the mock has room for every type of shared object");
  return std::exchange(used, used + (bytes + 63) / 64 * 64);
}

}  // namespace mock
