#pragma once

// Which files make a checkpoint, and how the cache and the Hub together supply them.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <gradus/io/adapter.hpp>
#include <gradus/io/hub/blob.hpp>
#include <gradus/io/hub/cache.hpp>
#include <gradus/io/hub/client.hpp>
#include <gradus/io/hub/damage.hpp>
#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/options.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/io/json.hpp>
#include <gradus/io/model_files.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

inline constexpr std::string_view config_file = "config.json";
inline constexpr std::string_view weights_file = "model.safetensors";
inline constexpr std::string_view index_file = "model.safetensors.index.json";

inline std::set<std::string> shards_in(const std::filesystem::path& index) {
  const nlohmann::json content = read_json_file(index);
  const auto map = content.find("weight_map");
  if (map == content.end() || !map->is_object()) fail(failure_code::bad_format, index, ": there is no weight_map");
  std::set<std::string> shards;
  for (const nlohmann::json& shard : *map) {
    if (!shard.is_string() || !stays_inside(shard.get_ref<const std::string&>())) {
      fail(failure_code::bad_format, index, ": the shard ", shard.dump(), " is not a file inside the folder");
    }
    shards.insert(shard.get<std::string>());
  }
  return shards;
}

/// Asks `obtain` for each file of the checkpoint in `folder`, and names the first that is needed and not to be had.
/// The weights come last, so a snapshot that has them has the rest.
inline std::optional<std::string> gather(const std::filesystem::path& folder, bool weights,
                                         const std::function<bool(std::string_view)>& obtain,
                                         const std::function<bool()>& has_pickled_adapter) {
  const bool has_config = obtain(config_file);
  obtain("generation_config.json");
  for (const std::string_view file : files_beside_tokenizer) obtain(file);
  const bool has_tokenizer = obtain(tokenizer_file) || obtain(tiktoken_file);
  if (!weights) return has_config || has_tokenizer ? std::nullopt : std::optional<std::string>(tokenizer_file);

  const auto has = [&](std::string_view file) {
    return file == pickled_adapter_file ? has_pickled_adapter() : obtain(file);
  };
  if (has_adapter(has)) {
    if (!obtain(adapter_weights_file)) return std::string(adapter_weights_file);
    if (!has_config) return std::nullopt;
  }
  if (!has_config) return std::string(config_file);
  if (obtain(weights_file)) return std::nullopt;
  if (!obtain(index_file)) return std::string(weights_file);
  for (const std::string& shard : shards_in(folder / index_file)) {
    if (!obtain(shard)) return shard;
  }
  return std::nullopt;
}

/// Completes one snapshot from the Hub.
class snapshot_fetcher {
 public:
  snapshot_fetcher(std::string_view name, const gradus::hub::options& how, const repository_cache& cache, client& hub)
      : name_(name), how_(how), cache_(cache), hub_(hub), commit_(find_commit()) {}

  std::filesystem::path fetch(std::span<const std::string_view> extras) {
    std::filesystem::path folder = cache_.snapshot(commit_);
    const auto missing = gather(
        folder, how_.fetch_weights, [this](std::string_view file) { return obtain(file); },
        [this] { return exists(pickled_adapter_file); });
    if (missing == adapter_weights_file && exists(pickled_adapter_file)) fail_for_pickled_adapter(name_);
    if (missing == weights_file && (exists("pytorch_model.bin") || exists("pytorch_model.bin.index.json"))) {
      fail(failure_code::unsupported, name_,
           ": the weights are only in PyTorch's pickle format (pytorch_model.bin), which can run code and is not read; "
           "convert them to safetensors, or choose a revision that has them");
    }
    if (missing) fail(failure_code::not_found, name_, ": revision \"", how_.revision, "\" has no ", *missing);
    for (const std::string_view file : extras) obtain(file);
    // The branch moves on only now, so an update that fails leaves the last whole snapshot in use.
    cache_.set_commit_of(how_.revision, commit_);
    return folder;
  }

 private:
  /// Every later request names the commit, because a branch may move between two files.
  std::string find_commit() {
    if (is_commit(how_.revision)) return how_.revision;
    for (const std::string_view file : {config_file, tokenizer_file, tiktoken_file, adapter_config_file}) {
      if (auto commit = hub_.find_commit(file)) return *commit;
    }
    fail(failure_code::not_found, name_, ": no such folder, and the Hub has no such model at revision \"",
         how_.revision, '"');
  }

  std::optional<file_metadata> look_up(std::string_view file) {
    if (cache_.is_marked_absent(commit_, file)) return std::nullopt;
    const client::lookup answer = hub_.look_up(commit_, file);
    if (!answer.found && answer.is_certain) cache_.mark_absent(commit_, file);
    return answer.found;
  }

  bool exists(std::string_view file) { return cache_.has(commit_, file) || look_up(file); }

  bool obtain(std::string_view file) {
    const std::filesystem::path entry = cache_.snapshot(commit_) / file;
    if (cache_.has(commit_, file) && !may_be_cut_off(entry, file, how_.cancel)) return true;
    const std::optional<file_metadata> found = look_up(file);
    if (!found) return false;
    const auto serves = [&](const std::filesystem::path& path) {
      return std::filesystem::exists(path) &&
             (file_size(path) >= found->size.value_or(UINTMAX_MAX) || !may_be_cut_off(path, file, how_.cancel));
    };

    const auto lock = cache_.lock(found->etag, how_.cancel);
    if (serves(entry)) return true;  // Whoever held the lock has fetched it.
    const bool is_new = !serves(cache_.blob(found->etag));
    if (is_new) download(file, *found);
    cache_.link(commit_, file, found->etag, is_new);
    return true;
  }

  void download(std::string_view file, const file_metadata& expected) {
    const std::filesystem::path place = cache_.blob(expected.etag);
    partial_blob blob(place, expected);
    // There is a second attempt because the damage may lie in what an earlier process left.
    for (int attempt = 0; attempt < 2; ++attempt) {
      hub_.download(commit_, file, blob);
      if (blob.is_intact(how_.cancel)) {
        // Only the whole text tells a template that its user has shortened from one that is cut off.
        const bool is_edited =
            file.ends_with(".jinja") && std::filesystem::exists(place) && !is_start_of(place, blob.path());
        is_edited ? blob.discard() : blob.move_into_place();
        if (how_.on_progress) how_.on_progress({file, blob.size(), blob.size()});
        return;
      }
      blob.clear();
    }
    blob.discard();
    fail(failure_code::network, name_, ": ", file, " arrived damaged twice: its size or hash is not the announced one");
  }

  std::string_view name_;
  const gradus::hub::options& how_;
  const repository_cache& cache_;
  client& hub_;
  std::string commit_;
};

/// The first file that the cache would need to serve this commit with no Hub.
inline std::optional<std::string> missing_from(const repository_cache& cache, std::string_view commit, bool weights) {
  const auto has = [&](std::string_view file) { return cache.has(commit, file); };
  if (!weights && !has(tokenizer_file) && !has(tiktoken_file) && !cache.is_marked_absent(commit, tokenizer_file)) {
    return std::string(tokenizer_file);
  }
  // An adapter's config says that its weights are needed, unless the Hub is known to have none.
  const auto may_have = [&](std::string_view file) { return !cache.is_marked_absent(commit, file); };
  return gather(cache.snapshot(commit), weights, has,
                [&] { return may_have(adapter_weights_file) || may_have(pickled_adapter_file); });
}

inline std::filesystem::path find_snapshot(std::string_view name, const gradus::hub::options& how,
                                           std::span<const std::string_view> extras) {
  const repository_cache cache(name);
  const std::optional<std::string> commit = cache.commit_of(how.revision);
  const std::optional<std::string> missing =
      commit ? missing_from(cache, *commit, how.fetch_weights) : concat("revision \"", how.revision, '"');

  if (flag_variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})) {
    if (!missing) return cache.snapshot(*commit);
    fail(failure_code::network, name, ": no such folder, and the cache ", cache.root(), " lacks its ", *missing,
         "; HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids a download");
  }

  client hub(name, how, /*has_fallback=*/!missing);
  try {
    return snapshot_fetcher(name, how, cache, hub).fetch(extras);
  } catch (const failure& error) {
    const bool hub_is_silent = !hub.has_answered() && error.code() != failure_code::cancelled;
    const bool falls_back = hub_is_silent || error.code() == failure_code::io;
    if (missing || !falls_back) throw;
  } catch (const std::filesystem::filesystem_error&) {
    if (missing) throw;
  }
  // A cache that cannot be written, such as one built into an image, still serves what it holds.
  return cache.snapshot(*commit);
}

}  // namespace gradus::detail::hub
