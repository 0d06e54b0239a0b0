#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

namespace gradus::hub {

/// How far the download of one file has come, in bytes. The last report for a file has `done == total`.
struct progress {
  std::string_view file;
  std::uint64_t done = 0;
  std::uint64_t total = 0;  ///< Zero for as long as the size is unknown.
  std::string_view unit{};  ///< What is counted, if it is not bytes.
};

// The empty initializers let callers name only some members without a -Wmissing-field-initializers warning.
struct options {
  std::string revision = "main";  ///< A branch, a tag or a commit.
  bool fetch_weights = true;      ///< If false, only the tokenizer and the configs are fetched.
  std::function<void(const progress&)> on_progress{};
  std::stop_token cancel{};        ///< A stopped call fails as `cancelled`, and the next one resumes it.
  std::string certificate_file{};  ///< Trusted in place of libcurl's own, unless the environment names one.
};

}  // namespace gradus::hub
