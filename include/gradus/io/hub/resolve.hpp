#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include <gradus/io/hub/options.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::hub {

/// The folder that holds a checkpoint. An existing folder is given back as it is. Any other text names a repository,
/// as `owner/model` or by its address on the Hub. Its files are brought into the cache that huggingface_hub uses.
/// Threads and processes may call this at once.
std::filesystem::path resolve(const std::filesystem::path& name_or_folder, const options& how = {});

}  // namespace gradus::hub

namespace gradus::detail::hub {

/// `resolve`, which also fetches those of `extras` that a repository has. Offline, it does without them.
std::filesystem::path resolve_with(std::span<const std::string_view> extras,
                                   const std::filesystem::path& name_or_folder, const gradus::hub::options& how);

}  // namespace gradus::detail::hub

#if !defined(GRADUS_COMPILED)
#include <gradus/io/hub/resolve.ipp>
#endif
