#pragma once

#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/resolve.hpp>
#include <gradus/io/hub/snapshot.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::hub {

GRADUS_DEFINITION std::filesystem::path resolve(const std::filesystem::path& name_or_folder, const options& how) {
  try {
    if (std::filesystem::is_directory(name_or_folder)) return name_or_folder;
    detail::hub::check_repository_name(name_or_folder.native());
    detail::hub::check_revision(how.revision);
    return detail::hub::find_snapshot(name_or_folder.native(), how);
  } catch (const std::filesystem::filesystem_error& error) {
    detail::fail(failure_code::io, error.path1(), ": ", error.code().message());
  }
}

}  // namespace gradus::hub
