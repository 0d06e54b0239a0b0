#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <gradus/io/json.hpp>
#include <gradus/text/chat_template.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace chat_tests {

using json = nlohmann::ordered_json;

inline std::string render(std::string_view source, const json& variables = {}) {
  return gradus::chat_template(source).render({}, {.variables = variables});
}

inline std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

/// One of reference.py's sets of cases. Each has transformers' `text` or its `error`.
inline json reference_cases(const std::string& set) {
  const support::scratch_folder folder;
  const std::string output = (folder.path() / "cases.json").string();
  ::setenv("REFERENCE_OUTPUT", output.c_str(), 1);  // Through the environment, paths need no quoting.
  ::setenv("REFERENCE_SET", set.c_str(), 1);
  REQUIRE(std::system("\"" GRADUS_TEST_PYTHON "\" -B \"" GRADUS_TESTS_DIR
                      "/chat_template/reference.py\" \"$REFERENCE_OUTPUT\" \"$REFERENCE_SET\"") == 0);
  return gradus::detail::read_json_file<json>(output);
}

struct tally {
  int equal = 0;
  int both_failed = 0;
  int refused = 0;  ///< transformers gave a text, and gradus said that it lacks a construct.
};

/// Any outcome but those of the tally fails the test.
inline void compare(const json& sample, const gradus::chat_template& subject, tally& counts) {
  INFO(sample["source"] << "\nmessages: " << sample["messages"]
                        << "\ntransformers' error: " << sample.value("error", ""));
  try {
    const std::string text =
        subject.render(sample["messages"], {.add_generation_prompt = sample.value("add_generation_prompt", true),
                                            .variables = sample["variables"],
                                            .continue_final_message = sample.contains("continue_final_message")});
    CHECK(sample.contains("text"));
    CHECK(text == sample.value("text", ""));
    ++counts.equal;
  } catch (const gradus::failure& error) {
    INFO(error.what());
    CHECK((sample.contains("error") || error.code() == gradus::failure_code::unsupported));
    ++(sample.contains("error") ? counts.both_failed : counts.refused);
  }
}

}  // namespace chat_tests
