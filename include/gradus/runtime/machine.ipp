#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/runtime/machine.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {
namespace cgroup {

/// Empty if it cannot be read: a system without the file sets no limit there.
[[gnu::cold]] inline std::string contents_of(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "re"), close);
  std::string text;
  std::array<char, 4096> buffer{};
  for (std::size_t count = buffer.size(); file && count == buffer.size(); text.append(buffer.data(), count)) {
    count = std::fread(buffer.data(), 1, buffer.size(), file.get());
  }
  return text;
}

/// Removes and gives what stands before the first separator.
inline std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

inline bool lists(std::string_view names, std::string_view name) {
  return concat(',', names, ',').find(concat(',', name, ',')) != std::string::npos;
}

/// Nothing for "max" and -1, which mean no limit.
inline std::optional<index_t> amount_in(std::string_view text) {
  index_t amount = 0;
  std::from_chars(text.data(), text.data() + text.size(), amount);
  return amount > 0 ? std::optional(amount) : std::nullopt;
}

/// The table of mounts writes a space or a backslash in a path as a backslash and three octal digits.
[[gnu::cold]] inline std::string unescaped(std::string_view field) {
  std::string path(take_field(field, '\\'));
  while (field.size() >= 3) {
    int code = 0;
    for (const char digit : field.substr(0, 3)) code = code * 8 + (digit - '0');
    field.remove_prefix(3);
    path.append(1, static_cast<char>(code)).append(take_field(field, '\\'));
  }
  return path;
}

/// This process's group for a controller of version 1, or with no name its group of version 2.
[[gnu::cold]] inline std::string group_of(const std::string& root, std::string_view controller) {
  const std::string groups = contents_of(root + "/proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    std::string_view line = take_field(rest, '\n');
    take_field(line, ':');
    if (lists(take_field(line, ':'), controller)) return std::string(line);
  }
  return "";
}

/// The folders of that group and its ancestors. A container often mounts only its own part of the tree.
[[gnu::cold]] inline std::vector<std::string> folders_of(const std::string& root, std::string_view controller) {
  const std::string group = group_of(root, controller);
  const std::string mounts = contents_of(root + "/proc/self/mountinfo");
  std::vector<std::string> folders;
  for (std::string_view rest = mounts; !rest.empty();) {
    std::string_view line = take_field(rest, '\n');
    const bool has_controller = line.find(controller.empty() ? " - cgroup2 " : " - cgroup ") != std::string::npos &&
                                (controller.empty() || lists(line.substr(line.rfind(' ') + 1), controller));
    if (!has_controller) continue;
    for (int skipped = 0; skipped < 3; ++skipped) take_field(line, ' ');
    std::string top = unescaped(take_field(line, ' '));
    if (top == "/") top.clear();
    if (!(group + '/').starts_with(top + '/')) continue;
    // A group that lies outside the reader's namespace is written as a path up from that namespace's top.
    if ((group + '/').starts_with(top + "/../")) continue;
    folders.push_back(root + unescaped(take_field(line, ' ')));
    for (std::string_view below = std::string_view(group).substr(top.size()); !below.empty();) {
      if (const auto name = take_field(below, '/'); !name.empty()) folders.push_back(concat(folders.back(), '/', name));
    }
  }
  return folders;
}

[[gnu::cold]] inline std::optional<index_t> cores_for(std::string_view quota, std::string_view period) {
  const std::optional<index_t> allowed = amount_in(quota);
  const std::optional<index_t> whole = amount_in(period);
  return allowed && whole ? std::optional((*allowed - 1) / *whole + 1) : std::nullopt;
}

/// Version 1 tells the tightest limit of all ancestors, even of those that are not mounted.
[[gnu::cold]] inline std::optional<index_t> inherited_bytes(std::string_view statistics) {
  while (!statistics.empty()) {
    std::string_view line = take_field(statistics, '\n');
    if (take_field(line, ' ') == "hierarchical_memory_limit") return amount_in(line);
  }
  return std::nullopt;
}

inline void tighten(std::optional<index_t>& limit, std::optional<index_t> other) {
  if (other) limit = std::min(limit.value_or(*other), *other);
}

}  // namespace cgroup

GRADUS_DEFINITION container_limits read_container_limits(const std::string& root) {
  using namespace cgroup;
  container_limits limits;
  for (const std::string& folder : folders_of(root, "")) {
    const std::string quota_and_period = contents_of(folder + "/cpu.max");
    tighten(limits.cores, cores_for(quota_and_period, quota_and_period.substr(quota_and_period.find(' ') + 1)));
    tighten(limits.bytes, amount_in(contents_of(folder + "/memory.max")));
    tighten(limits.bytes, amount_in(contents_of(folder + "/memory.high")));
  }
  for (const std::string& folder : folders_of(root, "cpu")) {
    tighten(limits.cores,
            cores_for(contents_of(folder + "/cpu.cfs_quota_us"), contents_of(folder + "/cpu.cfs_period_us")));
  }
  const std::vector<std::string> memory_folders = folders_of(root, "memory");
  for (const std::string& folder : memory_folders) {
    tighten(limits.bytes, amount_in(contents_of(folder + "/memory.limit_in_bytes")));
  }
  if (!memory_folders.empty())
    tighten(limits.bytes, inherited_bytes(contents_of(memory_folders.back() + "/memory.stat")));
  return limits;
}

}  // namespace detail

GRADUS_DEFINITION index_t usable_memory() {
  const index_t installed = index_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  return std::min(installed, detail::read_container_limits().bytes.value_or(installed));
}

}  // namespace gradus
