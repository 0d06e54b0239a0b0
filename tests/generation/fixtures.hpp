#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <gradus/generation.hpp>

#include "support/catch.hpp"

using namespace gradus;

using ids = std::vector<token_id>;
using row = std::vector<float>;
inline constexpr float masked = -INFINITY;

template <class Device = cpu>
score_matrix<Device> one_row(const row& values) {
  return from_values<score_matrix<Device>>({1, values.size()}, values);
}

template <class X>
auto host(const X& x) {
  return to_vector(to<cpu>(x));
}

inline row logs_of(row probabilities) {
  for (float& p : probabilities) p = std::log(p);
  return probabilities;
}

/// A row that has a prompt, and has generated some tokens.
template <class Device = cpu>
sequences<Device> history(const ids& prompt, const ids& generated = {}) {
  sequences<Device> context{prompt};
  for (const token_id id : generated) context.append(full<per_batch<token_id, Device>>({1}, id));
  return context;
}

template <class Device = cpu, class Step>
row processed(Step step, const row& values, const sequences<Device>& context = history<Device>({0})) {
  return host(chain{std::move(step)}(context, one_row<Device>(values)).dense());
}

inline ids survivors(const row& values) {
  ids kept;
  for (token_id id = 0; id < std::ssize(values); ++id) {
    if (values[id] != masked) kept.push_back(id);
  }
  return kept;
}

/// A model whose next scores are `next(tokens)`, worked out on the host.
template <class Device = cpu>
auto scripted(std::function<row(const ids&)> next, special_token_ids special = {}, std::optional<index_t> limit = {}) {
  const auto function = [next = std::move(next)](const token_matrix<Device>& tokens) {
    row all;
    for (index_t i = 0; i < tokens.sizes()[0]; ++i) {
      for (const float value : next(host(select<axis::batch>(tokens, i)))) all.push_back(value);
    }
    return from_values<score_matrix<Device>>({tokens.sizes()[0], std::ssize(all) / tokens.sizes()[0]}, all);
  };
  return model_from<Device>(function, std::move(special), limit);
}

/// Prefers the token after the last one, among ten.
inline row count_up(const ids& tokens) {
  row next(10);
  next[(tokens.back() + 1) % 10] = 5;
  return next;
}

/// Twelve scores that depend on every token so far.
inline row chaotic(const ids& tokens) {
  std::seed_seq seed(tokens.begin(), tokens.end());
  std::mt19937 engine(seed);
  row next(12);
  for (float& value : next) value = static_cast<float>(engine() % 100'000) / 20'000;
  return next;
}

inline std::vector<ids> ids_of(const std::vector<generated_sequence>& sequences) {
  std::vector<ids> result;
  result.reserve(sequences.size());
  for (const generated_sequence& each : sequences) result.push_back(each.ids);
  return result;
}
