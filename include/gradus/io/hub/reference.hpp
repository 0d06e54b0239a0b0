#pragma once

// The ways in which people name a model: as `owner/model`, or by the address of one of its pages.

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/io/hub/url.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/strings.hpp>

namespace gradus::detail::hub {

struct model_reference {
  std::string name;
  std::optional<std::string> revision{};
};

inline constexpr std::array<std::string_view, 3> hub_hosts{"huggingface.co", "www.huggingface.co", "hf.co"};

/// The text as an absolute address, if it is meant as one. People leave out the scheme before the Hub's own hosts.
inline std::optional<std::string> as_address(std::string_view text) {
  const std::string lower = lowercase(text);
  const auto is_host = [&](std::string_view host) { return lower.starts_with(concat(host, '/')); };
  if (std::ranges::any_of(hub_hosts, is_host)) return concat("https://", text);
  if (lower.starts_with("hf://")) return concat("https://hf.co/", text.substr(5));
  if (lower.starts_with("https://") || lower.starts_with("http://")) return std::string(text);
  return std::nullopt;
}

/// The path of a page, below the Hub or its mirror. The page's host is never asked for anything.
inline std::string path_on_hub(const std::string& address) {
  const std::optional<url> page = url::parse(address);
  if (!page) fail(failure_code::invalid_argument, "hub::resolve: the address of the model is malformed");
  const auto is_origin = [&](std::string_view host) {
    return page->origin == concat("https://", host, ":443") || page->origin == concat("http://", host, ":80");
  };
  if (std::ranges::any_of(hub_hosts, is_origin)) return page->path;
  const std::optional<url> mirror = url::parse(endpoint_url() + '/');
  if (!mirror || page->origin != mirror->origin || !page->path.starts_with(mirror->path)) {
    fail(failure_code::not_found, page->origin, page->path,
         ": this is not an address on the Hugging Face Hub; for a mirror of it, set HF_ENDPOINT");
  }
  return page->path.substr(mirror->path.size());
}

inline std::vector<std::string> segments_of(std::string_view path) {
  std::vector<std::string> segments;
  while (!(path = trimmed(path, "/")).empty()) {
    const std::size_t length = std::min(path.find('/'), path.size());
    segments.push_back(percent_decoded(path.substr(0, length)));
    path.remove_prefix(length);
  }
  return segments;
}

/// Reads `[owner/]model`, and then any `tree/REVISION`, `commit/HASH`, `blob/REVISION/FILE` or `resolve/REVISION/FILE`.
inline model_reference reference_at(std::string_view path) {
  path = trimmed(path, "/");
  const std::vector<std::string> segments = segments_of(path);
  const auto at = [&](std::size_t i) { return i < segments.size() ? segments[i] : ""; };
  const auto shows_file = [&](std::size_t i) { return at(i) == "blob" || at(i) == "resolve"; };
  const auto has_revision = [&](std::size_t i) {
    return (at(i) == "tree" || at(i) == "commit" || shows_file(i)) && !at(i + 1).empty();
  };

  const std::size_t view = segments.size() < 2 || (has_revision(1) && !has_revision(2)) ? 1 : 2;
  model_reference model{view == 1 ? at(0) : concat(at(0), '/', at(1))};
  if (model.name.ends_with(".git")) model.name.resize(model.name.size() - 4);
  if (!is_repository_name(model.name) || at(0) == "datasets" || at(0) == "spaces" ||
      (segments.size() > view && !has_revision(view))) {
    fail(failure_code::not_found, '/', path, ": this is not a model's page on the Hub (those look like /owner/model)");
  }
  if (segments.size() == view) return model;

  const std::size_t end = view + (at(view + 1) == "refs" ? 4 : 2);  // Such as refs/pr/1.
  model.revision = at(view + 1);
  for (std::size_t i = view + 2; i < end; ++i) *model.revision += '/' + at(i);
  if (lowercase(path).ends_with(".gguf")) fail(failure_code::unsupported, path, ": this file is not fetched");
  if (segments.size() > end + (shows_file(view) ? 1 : 0)) {
    fail(failure_code::unsupported, path,
         ": only a model at the top of a repository is fetched; download this one, and give its folder");
  }
  return model;
}

/// For a text that is known not to name a folder.
inline model_reference reference_in(std::string_view text) {
  if (text.empty()) fail(failure_code::invalid_argument, "hub::resolve: the name of the model is empty");
  if (text.find('\0') != std::string_view::npos)
    fail(failure_code::not_found, "hub::resolve: the name of the model has a NUL byte");
  if (const std::optional<std::string> address = as_address(text)) return reference_at(path_on_hub(*address));
  if (std::filesystem::exists(text)) {
    fail(failure_code::invalid_argument, text, ": this is a file; give the folder that holds the checkpoint");
  }
  const std::string_view name = text.substr(0, text.find_last_not_of('/') + 1);
  if (!is_repository_name(name)) {
    fail(failure_code::not_found, text, ": no such folder, and not a Hub name either (those look like owner/model)");
  }
  return {std::string(name)};
}

}  // namespace gradus::detail::hub
