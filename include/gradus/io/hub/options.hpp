#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

namespace gradus::hub {

/// How far a download, or a stage of loading or packing, has come. The last report for each has `done == total`.
struct progress {
  std::string_view file;    ///< The file's name, or the stage of the work. It is valid during the call.
  std::uint64_t done = 0;   ///< How much is done.
  std::uint64_t total = 0;  ///< Zero for as long as the size is unknown.
  std::string_view unit{};  ///< What is counted, if it is not bytes.
};

/// What to fetch, and how.
struct options {
  // The empty initializers let callers name only some members without a -Wmissing-field-initializers warning.
  std::string revision = "main";                       ///< A branch, a tag or a commit.
  bool fetch_weights = true;                           ///< If false, only the tokenizer and the configs are fetched.
  std::function<void(const progress&)> on_progress{};  ///< Is told how far each download has come.
  std::stop_token cancel{};        ///< A stopped call fails as `cancelled`, and the next one resumes it.
  std::string certificate_file{};  ///< Trusted in place of libcurl's own, unless the environment names one.
};

}  // namespace gradus::hub
