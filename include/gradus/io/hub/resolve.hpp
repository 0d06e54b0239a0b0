#pragma once

#include <filesystem>

#include <gradus/io/hub/options.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::hub {

/// The folder that holds a checkpoint. An existing folder is given back as it is. Any other text names a repository,
/// as `owner/model` or by its address on the Hub. Its files are brought into the cache that huggingface_hub uses.
/// Threads and processes may call this at once.
std::filesystem::path resolve(const std::filesystem::path& name_or_folder, const options& how = {});

}  // namespace gradus::hub

#if !defined(GRADUS_COMPILED)
#include <gradus/io/hub/resolve.ipp>
#endif
