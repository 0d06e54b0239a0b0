#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string_view>

#include <gradus/hub.hpp>
#include <gradus/types/failure.hpp>

#include "support/catch.hpp"

namespace support {

/// The folder of a real checkpoint, fetched if need be. With no network and no cached copy it says that the test is
/// skipped and gives nothing; where CI is set, that fails the test instead.
inline std::optional<std::filesystem::path> real_model(std::string_view name, const gradus::hub::options& how = {}) {
  try {
    return gradus::hub::resolve(name, how);
  } catch (const gradus::failure& error) {
    const char* ci = std::getenv("CI");
    if (error.code() != gradus::failure_code::network || (ci != nullptr && *ci != '\0')) throw;
    WARN("SKIPPED, for want of a download: " << error.what());
    return std::nullopt;
  }
}

}  // namespace support
