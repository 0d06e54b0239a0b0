#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/hub.hpp>
#include <gradus/models/loading/adapter_folder.hpp>

namespace gradus::detail {

struct model_folders {
  std::filesystem::path weights;
  load_options loading;
  std::filesystem::path text;  ///< An adapter that has a tokenizer was trained with that one, and with its template.
};

/// Fetches a model and its adapter, or an adapter and its base. The revision is that of `name`. `extras` are further
/// files of the model that are wanted if they exist.
inline model_folders fetch_model(const std::filesystem::path& name, load_options loading, gradus::hub::options fetching,
                                 std::span<const std::string_view> extras = {}) {
  std::filesystem::path folder = detail::hub::resolve_with(extras, name, fetching);
  fetching.revision = gradus::hub::options{}.revision;
  if (!loading.adapter.empty()) loading.adapter = gradus::hub::resolve(loading.adapter, fetching);
  if (const std::string base = base_of_adapter(folder); !base.empty()) {
    loading = with_adapter(loading, folder);
    fetching.revision = config_file(folder / adapter_config_file).get("revision", fetching.revision);
    folder = detail::hub::resolve_with(extras, base, fetching);
  }
  const bool has_own_text = !loading.adapter.empty() && exists(loading.adapter / "tokenizer.json");
  return {folder, loading, has_own_text ? loading.adapter : folder};
}

}  // namespace gradus::detail
