// Released API. This file is never edited: see docs/compatibility.md.

#include <array>

#include <gradus/serving.hpp>

#include "fixtures.hpp"

TEST_CASE("the span contract's best tokens") {
  const any_backend backend = single_worker_backend(api_0_1::counter());
  std::vector<generated_token> seen;
  const auto keep = [&](const generated_token& token) {
    seen.push_back(token);
    return token_verdict::go_on;
  };
  std::array<token_id, 1> output{};
  CHECK(backend.generate(std::array{5}, output, {.top_logprobs = 2}, {}, keep).value() == 1);
  const std::vector<token_logprob>& best = seen.at(0).top_logprobs;
  CHECK((best.size() == 2 && best[0].id == 6 && best[0].logprob > -0.01 && best[1].logprob < -49));
}
