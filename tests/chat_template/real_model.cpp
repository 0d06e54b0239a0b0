#include <gradus/text/chat_template.hpp>

#include "helpers.hpp"
#include "support/models.hpp"

namespace chat_tests {

TEST_CASE("SmolLM2's own template renders as in transformers") {
  const auto folder = support::real_model("HuggingFaceTB/SmolLM2-135M-Instruct", {.fetch_weights = false});
  if (!folder) return;
  const auto subject = gradus::chat_template::load(*folder);
  REQUIRE(subject.has_value());

  tally counts;
  for (const json& sample : reference_cases(folder->string())) compare(sample, *subject, counts);
  CHECK(counts.equal > 50);
  CHECK(counts.refused == 0);
}

}  // namespace chat_tests
