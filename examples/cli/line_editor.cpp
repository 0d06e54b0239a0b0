#include "line_editor.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "console.hpp"

#ifdef GRADUS_CLI_WITH_LIBEDIT

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cwchar>
#include <initializer_list>
#include <new>
#include <optional>
#include <string_view>

#include <histedit.h>

#include "lines.hpp"
#include "message_history.hpp"
#include "terminal_guard.hpp"

namespace cli {
namespace {

/// What was typed before the program took the terminal. The terminal has turned each Ctrl-D in it into a zero.
std::string read_early_keys() {
  int count = 0;
  if (::ioctl(STDIN_FILENO, FIONREAD, &count) != 0 || count == 0) return {};
  std::string keys(count, '\0');
  keys.resize(std::max<ssize_t>(::read(STDIN_FILENO, keys.data(), keys.size()), 0));
  std::ranges::replace(keys, '\0', '\4');
  return keys;
}

/// What the terminal sends until its closing mark. libedit reads no byte ahead, and neither does this.
std::optional<std::string> read_pasted_bytes() {
  constexpr std::string_view closing_mark = "\033[201~";
  std::string bytes;
  for (char byte = 0; !bytes.ends_with(closing_mark); bytes += byte) {
    if (::read(STDIN_FILENO, &byte, 1) != 1) return std::nullopt;
  }
  bytes.resize(bytes.size() - closing_mark.size());
  return bytes;
}

/// Terminals send a line's end as CR. A zero, or a byte that is no part of a character, shows as U+FFFD.
std::wstring as_editable(std::string_view bytes) {
  std::wstring text;
  while (!bytes.empty()) {
    if (bytes.starts_with("\r\n")) bytes.remove_prefix(1);
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, bytes.data(), bytes.size(), &state);
    const bool is_valid = length > 0 && length <= bytes.size() && character <= 0x10FFFF;
    text += !is_valid ? L'\uFFFD' : character == L'\r' ? L'\n' : character;
    bytes.remove_prefix(is_valid ? length : 1);
  }
  return text;
}

class libedit_editor final : public line_editor {
 public:
  libedit_editor(std::FILE* screen, bool keeps_history)
      : history_(keeps_history ? message_history::usual_file() : ""),
        guard_(::fileno(screen)),
        editor_(el_init("gradus", stdin, screen, stderr), el_end) {
    if (!editor_) throw std::bad_alloc();
    set(EL_CLIENTDATA, this);
    set(EL_EDITOR, "emacs");
    set(EL_PROMPT, +[](EditLine* /*editor*/) { return "> "; });
    set(EL_HIST, ::history, history_.entries());
    // While a line is edited, every byte is a key. During a reply, they wait unseen, and only the signals act.
    set(EL_SETTY, "-d", "-isig", "-ixon", "-icrnl", "-inlcr", nullptr);
    set(EL_SETTY, "-x", "-icanon", "-echo", "-icrnl", "+noflsh", nullptr);
    bind_keys();
    el_push(editor_.get(), read_early_keys().c_str());
  }

  entry read() override {
    for (;;) {
      ctrl_c_ = ctrl_c::unused;
      begin_draft();
      set(EL_PREP_TERM, 1);  // Before the prompt shows, or a quick Ctrl-C would still be a signal.
      int count = 0;
      const char* line = el_gets(editor_.get(), &count);
      if (line == nullptr) return {ending::end_of_input};
      if (ctrl_c_ == ctrl_c::on_empty_line) return {ending::ctrl_c};
      std::string text = line;
      if (ctrl_c_ == ctrl_c::cleared_line || trimmed(text).empty()) continue;
      text.pop_back();
      history_.add(text);
      return {ending::enter, text};
    }
  }

 private:
  using outcome = unsigned char;
  enum class ctrl_c { unused, cleared_line, on_empty_line };

  void set(int parameter, auto... values) { el_set(editor_.get(), parameter, values...); }

  void bind(std::initializer_list<const char*> keys, const char* function) {
    for (const char* key : keys) set(EL_BIND, key, function, nullptr);
  }

  template <outcome (libedit_editor::*Action)()>
  void bind(std::initializer_list<const char*> keys, const wchar_t* name) {
    const auto function = [](EditLine* editor, std::wint_t /*key*/) noexcept -> outcome {
      void* self = nullptr;
      el_get(editor, EL_CLIENTDATA, &self);
      return (static_cast<libedit_editor*>(self)->*Action)();
    };
    el_wset(editor_.get(), EL_ADDFN, name, name, +function);
    const std::wstring_view letters = name;
    bind(keys, std::string(letters.begin(), letters.end()).c_str());
  }

  void bind_keys() {
    bind({"^I"}, "ed-insert");
    bind({"^W"}, "ed-delete-prev-word");
    bind({"\\e[1~", "\\e[7~"}, "ed-move-to-beg");
    bind({"\\e[4~", "\\e[8~"}, "ed-move-to-end");
    bind({"\\e[3~"}, "ed-delete-next-char");
    bind({"\\e[1;5D", "\\e[1;3D"}, "ed-prev-word");
    bind({"\\e[1;5C", "\\e[1;3C"}, "em-next-word");
    bind({"\\e[2~", "\\e[5~", "\\e[6~"}, "ed-ignore");

    // A function can call one of libedit's only by pressing a key, so those get keys that no terminal sends.
    bind({"\\e[900~"}, "ed-prev-line");
    bind({"\\e[901~"}, "ed-next-line");
    bind({"\\e[902~"}, "ed-prev-history");
    bind({"\\e[903~"}, "ed-next-history");
    bind<&libedit_editor::go_up>({"\\e[A", "\\eOA"}, L"go-up");
    bind<&libedit_editor::go_down>({"\\e[B", "\\eOB"}, L"go-down");
    bind<&libedit_editor::recall_earlier>({"^P", "\\ep"}, L"recall-earlier");
    bind<&libedit_editor::recall_later>({"^N", "\\en"}, L"recall-later");
    bind<&libedit_editor::search>({"^R"}, L"search");
    bind<&libedit_editor::break_line>({"\\e\r", "\\e\n"}, L"break-line");
    bind<&libedit_editor::paste>({"\\e[200~"}, L"paste");
    bind<&libedit_editor::clear_line>({"^C"}, L"clear-line");
    bind<&libedit_editor::suspend>({"^Z"}, L"suspend");
  }

  outcome press(const char* key) {
    el_push(editor_.get(), key);
    return CC_NORM;
  }

  outcome insert(const std::wstring& text) {
    return el_winsertstr(editor_.get(), text.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  }

  [[nodiscard]] const LineInfoW& line() const { return *el_wline(editor_.get()); }

  /// The line now holds the user's new text, and no earlier message.
  void begin_draft() {
    has_left_draft_ = false;
    bind({"^R"}, "search");
  }

  /// libedit keeps only the start of a long draft that it leaves for the history, so such a draft is not left.
  outcome leave_line_with(const char* key) {
    constexpr std::ptrdiff_t longest_kept = 1000;
    if (line().lastchar - line().buffer > longest_kept) {
      const LineInfo& bytes = *el_line(editor_.get());
      if (!has_left_draft_ || !history_.has({bytes.buffer, bytes.lastchar})) return CC_ERROR;
    }
    has_left_draft_ = true;
    return press(key);
  }

  outcome recall_earlier() { return leave_line_with("\033[902~"); }
  /// Going back by no steps makes libedit keep the draft, which it would otherwise drop.
  outcome recall_later() { return leave_line_with("\0330\033[902~\033[903~"); }
  outcome go_up() {
    return std::count(line().buffer, line().cursor, L'\n') > 0 ? press("\033[900~") : recall_earlier();
  }
  outcome go_down() {
    return std::count(line().cursor, line().lastchar, L'\n') > 0 ? press("\033[901~") : recall_later();
  }
  outcome break_line() { return insert(L"\n"); }

  /// A search goes on to its next match only by a key that is libedit's own, so this one steps aside for the line.
  outcome search() {
    const outcome result = leave_line_with("\022");
    if (result != CC_ERROR) bind({"^R"}, "em-inc-search-prev");
    return result;
  }

  outcome paste() {
    begin_draft();
    const std::optional<std::string> bytes = read_pasted_bytes();
    return bytes ? insert(as_editable(*bytes)) : CC_EOF;
  }

  outcome clear_line() {
    ctrl_c_ = line().buffer == line().lastchar ? ctrl_c::on_empty_line : ctrl_c::cleared_line;
    el_cursor(editor_.get(), static_cast<int>(line().lastchar - line().cursor));
    press("\n");
    return insert(L"^C");
  }

  outcome suspend() {
    ::kill(0, SIGTSTP);
    set(EL_REFRESH);
    return CC_NORM;
  }

  message_history history_;
  terminal_guard guard_;
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
  ctrl_c ctrl_c_ = ctrl_c::unused;
  bool has_left_draft_ = false;
};

}  // namespace

std::unique_ptr<line_editor> line_editor::open(bool keeps_history) {
  std::FILE* screen = ::isatty(STDERR_FILENO) != 0 ? stderr : stdout;
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(::fileno(screen)) == 0) return nullptr;
  // All text is UTF-8, whatever the user's locale. libedit would drop what the locale cannot spell.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  return std::make_unique<libedit_editor>(screen, keeps_history);
}

}  // namespace cli

#else

std::unique_ptr<cli::line_editor> cli::line_editor::open(bool /*keeps_history*/) {
  if (::isatty(STDIN_FILENO) != 0) {
    write_note(
        complaint("warning: this gradus was built without libedit, so there is no line editing, and each pasted "
                  "line is a turn"));
  }
  return nullptr;
}

#endif
