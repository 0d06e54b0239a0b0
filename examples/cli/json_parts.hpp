#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cli {

struct json_part {
  std::string key{};  ///< Empty for an item of an array.
  std::string text{};
};

/// The members of an object or the items of an array, each as one line of JSON. Numbers keep all their digits, which
/// those of a parsed value do not.
std::vector<json_part> parts_of(std::string_view document);

}  // namespace cli
