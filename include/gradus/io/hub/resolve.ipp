#pragma once

#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/reference.hpp>
#include <gradus/io/hub/resolve.hpp>
#include <gradus/io/hub/snapshot.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail::hub {

inline std::filesystem::path fetch(const model_reference& model, gradus::hub::options how,
                                   std::span<const std::string_view> extras) {
  if (model.revision && *model.revision != how.revision && how.revision != gradus::hub::options{}.revision) {
    fail(failure_code::invalid_argument, model.name, ": the address names the revision \"", *model.revision,
         "\", but \"", how.revision, "\" is asked for too");
  }
  how.revision = model.revision.value_or(how.revision);
  check_revision(how.revision);
  return find_snapshot(model.name, how, extras);
}

/// GGUF files, and the Hub's repositories of them, say so in their names.
inline bool is_for_gguf(const failure& error, std::string_view name) {
  using enum failure_code;
  return (error.code() == not_found || error.code() == invalid_argument || error.code() == unsupported) &&
         lowercase(name).find("gguf") != std::string::npos;
}

GRADUS_DEFINITION std::filesystem::path resolve_with(std::span<const std::string_view> extras,
                                                     const std::filesystem::path& name_or_folder,
                                                     const gradus::hub::options& how) {
  try {
    if (std::filesystem::is_directory(name_or_folder)) return name_or_folder;
    return fetch(reference_in(name_or_folder.native()), how, extras);
  } catch (const failure& error) {
    if (!is_for_gguf(error, name_or_folder.native())) throw;
    fail(error.code(), error.what(),
         ". A GGUF file is run from disk by llama.cpp; without that, name the model's safetensors checkpoint");
  } catch (const std::filesystem::filesystem_error& error) {
    fail(failure_code::io, error.path1(), ": ", error.code().message());
  }
}

}  // namespace gradus::detail::hub

namespace gradus::hub {

GRADUS_DEFINITION std::filesystem::path resolve(const std::filesystem::path& name_or_folder, const options& how) {
  return detail::hub::resolve_with({}, name_or_folder, how);
}

}  // namespace gradus::hub
