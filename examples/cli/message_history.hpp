#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <system_error>
#include <utility>

#include <histedit.h>

#include "console.hpp"

namespace cli {

/// What the user has typed, in this chat and in earlier ones.
class message_history {
 public:
  /// With no file, it lasts for this chat alone.
  explicit message_history(std::filesystem::path file) : file_(std::move(file)), entries_(read(file_)) {}

  /// Nothing if the user has no home.
  static std::filesystem::path usual_file() {
    const auto folder = [](const char* variable) -> std::filesystem::path {
      const char* value = std::getenv(variable);
      return value != nullptr ? value : "";
    };
    if (const auto state = folder("XDG_STATE_HOME"); state.is_absolute()) return state / "gradus/history";
    if (const auto home = folder("HOME"); home.is_absolute()) return home / ".local/state/gradus/history";
    return {};
  }

  [[nodiscard]] History* entries() const { return entries_.get(); }

  [[nodiscard]] bool has(const std::string& message) const {
    HistEvent event{};
    for (int step = H_FIRST; ::history(entries(), &event, step) == 0; step = H_NEXT) {
      if (event.str == message) return true;
    }
    return false;
  }

  void add(const std::string& message) {
    call(entries_, H_ENTER, message.c_str());
    if (file_.empty()) return;
    if (const std::error_code error = append_to_file(message))
      write_note(complaint("warning: the history is not saved: " + std::exchange(file_, {}).string() + ": " +
                           error.message()));
  }

 private:
  using list = std::unique_ptr<History, decltype(&history_end)>;

  static int call(const list& entries, int operation, auto argument) {
    HistEvent ignored{};
    return ::history(entries.get(), &ignored, operation, argument);
  }

  static list read(const std::filesystem::path& file) {
    list entries(history_init(), history_end);
    if (!entries) throw std::bad_alloc();
    call(entries, H_SETSIZE, 1000);
    call(entries, H_SETUNIQUE, 1);
    call(entries, H_LOAD, file.c_str());
    return entries;
  }

  /// The file is read anew, since other chats add to it too, and is replaced whole. Only its owner can read it.
  [[nodiscard]] std::error_code append_to_file(const std::string& message) const {
    std::error_code error;
    create_directories(file_.parent_path(), error);
    if (error) return error;
    const list all = read(file_);
    call(all, H_ENTER, message.c_str());

    std::string draft = file_.string() + ".XXXXXX";
    const int descriptor = ::mkstemp(draft.data());
    std::FILE* stream = descriptor < 0 ? nullptr : ::fdopen(descriptor, "w");
    if (stream == nullptr) return {errno, std::generic_category()};
    const bool is_written = call(all, H_SAVE_FP, stream) >= 0 && std::ferror(stream) == 0;
    if (std::fclose(stream) == 0 && is_written && std::rename(draft.c_str(), file_.c_str()) == 0) return {};
    error.assign(errno, std::generic_category());
    std::remove(draft.c_str());
    return error;
  }

  std::filesystem::path file_;
  list entries_;
};

}  // namespace cli
