#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include <gradus/generation/result.hpp>
#include <gradus/serving/options.hpp>

namespace gradus::detail::api {

/// What the server has done, in Prometheus's text format. Threads may share it.
class metrics {
 public:
  void count_response(int status) {
    const std::lock_guard lock(mutex_);
    ++responses_[status];
  }

  void count_tokens(const generation_statistics& call) {
    const std::lock_guard lock(mutex_);
    total_.tokens_in += call.tokens_in;
    total_.tokens_reused += call.tokens_reused;
    total_.tokens_out += call.tokens_out;
    total_.tokens_drafted += call.tokens_drafted;
    total_.tokens_accepted += call.tokens_accepted;
  }

  void count_times(double to_first_token, double to_end) {
    const std::lock_guard lock(mutex_);
    first_token_.add(to_first_token);
    duration_.add(to_end);
  }

  [[nodiscard]] std::string text(const backend_status& now) const {
    std::string page;
    const auto describe = [&](std::string_view name, std::string_view type, std::string_view help) {
      page += concat("# HELP gradus_", name, ' ', help, "\n# TYPE gradus_", name, ' ', type, '\n');
    };
    const auto number = [&](std::string_view name, index_t value, std::string_view help) {
      describe(name, name.ends_with("_total") ? "counter" : "gauge", help);
      page += concat("gradus_", name, ' ', value, '\n');
    };
    const auto times = [&](std::string_view name, const histogram& values, std::string_view help) {
      describe(name, "histogram", help);
      page += values.lines(concat("gradus_", name));
    };
    number("requests_queued", now.queued, "Prompts that wait for a place in the batch.");
    number("requests_running", now.running, "Prompts in the batch.");
    number("cache_bytes", now.cache_bytes, "Memory that holds keys and values.");
    number("cache_prefixes", now.prefixes, "Rows that are kept for later prompts.");

    const std::lock_guard lock(mutex_);
    number("prompt_tokens_total", total_.tokens_in, "Tokens of prompts.");
    number("cached_tokens_total", total_.tokens_reused, "Tokens of prompts that the cache held.");
    number("generated_tokens_total", total_.tokens_out, "Tokens of replies.");
    number("drafted_tokens_total", total_.tokens_drafted, "Tokens that were guessed.");
    number("accepted_tokens_total", total_.tokens_accepted, "Guessed tokens that were right.");
    describe("responses_total", "counter", "Responses, by their status. 499 is a client that left.");
    for (const auto& [status, count] : responses_)
      page += concat("gradus_responses_total{status=\"", status, "\"} ", count, '\n');
    times("time_to_first_token_seconds", first_token_, "From a request's arrival to its first token.");
    times("request_duration_seconds", duration_, "From a request's arrival to its last token.");
    return page;
  }

 private:
  struct histogram {
    static constexpr std::array bounds{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 25.0, 60.0, 300.0};

    std::array<index_t, bounds.size()> within{};
    index_t count = 0;
    double sum = 0;

    void add(double value) {
      for (std::size_t i = 0; i < bounds.size(); ++i) within[i] += value <= bounds[i] ? 1 : 0;
      ++count;
      sum += value;
    }

    [[nodiscard]] std::string lines(const std::string& name) const {
      std::string text;
      for (std::size_t i = 0; i < bounds.size(); ++i)
        text += concat(name, "_bucket{le=\"", bounds[i], "\"} ", within[i], '\n');
      return concat(text, name, "_bucket{le=\"+Inf\"} ", count, '\n', name, "_sum ", sum, '\n', name, "_count ", count,
                    '\n');
    }
  };

  mutable std::mutex mutex_;
  std::map<int, index_t> responses_;
  generation_statistics total_;
  histogram first_token_;
  histogram duration_;
};

}  // namespace gradus::detail::api
