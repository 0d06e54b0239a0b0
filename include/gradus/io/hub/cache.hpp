#pragma once

// One repository in huggingface_hub's cache:
//
//   models--owner--model/blobs/<etag>                 the bytes
//                        snapshots/<commit>/<file>    a relative link to a blob
//                        .no_exist/<commit>/<file>    empty; the commit has no such file
//                        refs/<revision>              the commit that a branch or tag was last seen at
//   .locks/models--owner--model/<etag>.lock           held with flock while a blob is written

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>

#include <gradus/io/hub/blob.hpp>
#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/retry.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/io/mapped_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

class repository_cache {
 public:
  explicit repository_cache(std::string_view name) : folder_name_(concat("models--", name)) {
    if (const auto slash = folder_name_.find('/'); slash != std::string::npos) folder_name_.replace(slash, 1, "--");
  }

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::filesystem::path blob(std::string_view etag) const { return inside("blobs") / etag; }
  [[nodiscard]] std::filesystem::path snapshot(std::string_view commit) const { return inside("snapshots") / commit; }

  [[nodiscard]] bool has(std::string_view commit, std::string_view file) const {
    return std::filesystem::exists(snapshot(commit) / file);
  }

  [[nodiscard]] bool is_marked_absent(std::string_view commit, std::string_view file) const {
    return std::filesystem::exists(inside(".no_exist") / commit / file);
  }

  void mark_absent(std::string_view commit, std::string_view file) const {
    try_to_write(inside(".no_exist") / commit / file, "");
  }

  [[nodiscard]] std::optional<std::string> commit_of(std::string_view revision) const {
    if (is_commit(revision)) return std::string(revision);
    const std::filesystem::path ref = inside("refs") / revision;
    if (!std::filesystem::is_regular_file(ref)) return std::nullopt;
    std::string commit(trimmed(mapped_file(ref).bytes()));
    return is_commit(commit) ? std::optional(commit) : std::nullopt;
  }

  void set_commit_of(std::string_view revision, std::string_view commit) const {
    if (commit_of(revision) != commit) try_to_write(inside("refs") / revision, commit);
  }

  /// Waits until no other thread or process writes this blob. Closing the file lets the next one in.
  [[nodiscard]] std::unique_ptr<output_file> lock(std::string_view etag, const std::stop_token& stop) const {
    tag_as_cache();
    for (;; pause(std::chrono::milliseconds(50), stop)) {
      auto file =
          std::make_unique<output_file>(root_ / ".locks" / folder_name_ / concat(etag, ".lock"), when_present::append);
      ::fchmod(file->descriptor(), 0664);  // Whatever the umask, a group that shares the cache must be able to lock it.
      if (::flock(file->descriptor(), LOCK_EX | LOCK_NB) == 0) {
        if (!file->is_deleted()) return file;  // Python may delete a lock file as it lets go of it.
      } else if (errno != EWOULDBLOCK && errno != EINTR) {
        return file;  // This file system has no locks. The hash still keeps a damaged blob out.
      }
    }
  }

  /// Makes a blob appear in a snapshot. Without links, a new blob is moved there, and one in use elsewhere is copied.
  void link(std::string_view commit, std::string_view file, std::string_view etag, bool is_new) const {
    const std::filesystem::path entry = snapshot(commit) / file;
    std::filesystem::create_directories(entry.parent_path());
    const std::filesystem::path draft = draft_of(entry);
    std::error_code no_link = std::make_error_code(std::errc::not_supported);
    if (!flag_variable({"HF_HUB_DISABLE_SYMLINKS"})) {
      std::filesystem::create_symlink(blob(etag).lexically_relative(entry.parent_path()), draft, no_link);
    }
    if (no_link && is_new) std::filesystem::rename(blob(etag), draft);
    if (no_link && !is_new) std::filesystem::copy_file(blob(etag), draft);
    std::filesystem::rename(draft, entry);
  }

 private:
  [[nodiscard]] std::filesystem::path inside(std::string_view part) const { return root_ / folder_name_ / part; }

  /// A name to prepare a file under, so that readers see all of it or nothing.
  static std::filesystem::path draft_of(const std::filesystem::path& path) {
    return concat(path, '.', std::random_device()(), ".tmp");
  }

  /// For notes that only save work later. A cache that is read-only must still serve what it holds.
  static void try_to_write(const std::filesystem::path& path, std::string_view text) {
    const std::filesystem::path draft = draft_of(path);
    try {
      output_file(draft).write(text);
      std::filesystem::rename(draft, path);
    } catch (const std::runtime_error&) {
      ::unlink(draft.c_str());
    }
  }

  /// Backup tools skip a folder that holds this signature.
  void tag_as_cache() const {
    const std::filesystem::path tag = root_ / "CACHEDIR.TAG";
    if (!std::filesystem::exists(tag)) try_to_write(tag, "Signature: 8a477f597d28d172789f06886806bc55\n");
  }

  std::filesystem::path root_ = cache_folder();
  std::string folder_name_;
};

}  // namespace gradus::detail::hub
