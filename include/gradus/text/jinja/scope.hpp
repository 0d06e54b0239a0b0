#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {

/// The position of a running loop. Its `if` is asked about an item only when that item is needed, as in Jinja,
/// because the body may change a namespace that the condition reads.
class loop_state {
 public:
  loop_state(values candidates, std::function<bool(const value&)> accepts)
      : candidates_(std::move(candidates)), accepts_(std::move(accepts)) {}

  bool advance() { return has(passes_++); }
  [[nodiscard]] const value& item() const { return items_[passes_ - 1]; }

  /// `loop.name`
  value field(std::string_view name) {
    if (name == "index") return from_size(passes_);
    if (name == "index0") return from_size(passes_ - 1);
    if (name == "first") return passes_ == 1;
    if (name == "last") return !has(passes_);
    if (name == "previtem") return passes_ > 1 ? items_[passes_ - 2] : value();
    if (name == "nextitem") return has(passes_) ? items_[passes_] : value();
    if (name == "depth") return integer{1};
    if (name == "depth0") return integer{0};
    if (name == "length") return from_size(length());
    if (name == "revindex") return from_size(length() - passes_ + 1);
    if (name == "revindex0") return from_size(length() - passes_);
    refuse("'loop.", name, '\'');
  }

 private:
  bool has(std::size_t index) {
    while (items_.size() <= index && asked_ < candidates_.size()) {
      const value& candidate = candidates_[asked_++];
      if (accepts_(candidate)) items_.push_back(candidate);
    }
    return index < items_.size();
  }

  std::size_t length() {
    has(candidates_.size());
    return items_.size();
  }

  values candidates_;
  std::function<bool(const value&)> accepts_;
  values items_;
  std::size_t asked_ = 0;
  std::size_t passes_ = 0;
};

/// The variables of the template, of a call of a macro, or of one pass of a loop. `set` never reaches an outer scope.
class scope {
 public:
  explicit scope(const scope* outer = nullptr, loop_state* loop = nullptr)
      : outer_(outer), loop_(loop == nullptr && outer != nullptr ? outer->loop_ : loop) {}

  /// The name must outlive the scope.
  void set(std::string_view name, value content) { variables_[name] = std::move(content); }

  [[nodiscard]] const value* find(std::string_view name) const {
    for (const scope* next = this; next != nullptr; next = next->outer_) {
      spend_bytes(name.size() + 8);
      if (const auto found = next->variables_.find(name); found != next->variables_.end()) return &found->second;
    }
    return nullptr;
  }

  /// The innermost loop, or null.
  [[nodiscard]] loop_state* loop() const { return loop_; }

 private:
  const scope* outer_;
  loop_state* loop_;
  std::map<std::string_view, value> variables_;
};

}  // namespace gradus::detail::jinja
