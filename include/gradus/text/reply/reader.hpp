#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/text/reply/format.hpp>
#include <gradus/text/reply/options.hpp>

namespace gradus {

/// A model's request to run a tool.
struct tool_call {
  std::string id{};         ///< Ties a result to the call. A `reply_reader` leaves it empty.
  std::string name{};       ///< The tool's name.
  std::string arguments{};  ///< The text of a JSON object.

  /// Whether all members are equal.
  friend bool operator==(const tool_call&, const tool_call&) = default;
};

/// A model's reply, taken apart.
struct reply {
  std::string reasoning{};              ///< What it thought before it answered.
  std::string content{};                ///< Its answer to the user.
  std::vector<tool_call> tool_calls{};  ///< The tools that it calls, in order.

  /// Whether all members are equal.
  friend bool operator==(const reply&, const reply&) = default;
};

/// Which member of a `reply` a part belongs to.
enum class reply_part_kind {
  reasoning,  ///< More of the reasoning.
  content,    ///< More of the answer.
  call,       ///< A new call. The text is its whole name.
  arguments,  ///< More of the newest call's arguments.
};

/// The next piece of a reply. Its text is never empty.
struct reply_part {
  reply_part_kind kind;  ///< Where it belongs.
  std::string text;      ///< What it adds.
};

/// Splits a reply into reasoning, content and tool calls as it arrives. However the text is cut into chunks, the parts
/// join to the same reply. They hold no marker, nor the blanks around one. What follows a marker but is no call of a
/// known tool stays text.
class reply_reader {
 public:
  /// A reader for one reply. Of `options` it reads which tools may be called, and whether an answer has a schema.
  /// \throws invalid_argument if the tools are malformed, or do not suit `tool_name` or `tool_choice`.
  /// \throws limit_exceeded if there are too many.
  explicit reply_reader(reply_format format, const reply_options& options = {});

  /// Takes the next chunk of text, and gives the parts that it makes certain.
  std::vector<reply_part> push(std::string_view chunk);

  /// Ends the reply, and gives what was still held back. A call that was cut off before its arguments is left out.
  std::vector<reply_part> finish();

  /// The parts so far, joined.
  [[nodiscard]] const reply& so_far() const noexcept { return reply_; }

  /// Whether the text so far ends inside the reasoning.
  [[nodiscard]] bool is_in_reasoning() const noexcept { return field_ == reply_part_kind::reasoning; }

  /// Whether it ends inside a call. At the end of a reply, this means that its last call was cut off.
  [[nodiscard]] bool is_in_call() const noexcept;

 private:
  enum class stage { opening, header, text, before_call, name, object, native, arguments, rest_of_object, after_call };

  /// Follows the brackets of a JSON text.
  struct nesting {
    std::size_t depth = 0;
    bool in_string = false;
    bool escaped = false;

    void take(char byte);
  };

  void take(char byte);
  void take_opening(char byte);
  void take_header(char byte);
  void take_text(char byte);
  void take_before_call(char byte);
  void take_name(char byte);
  void take_object(char byte);
  void take_native(char byte);
  void take_after_call(char byte);

  bool follow_marker();
  bool begin_call(std::string_view name);
  void begin_arguments();
  void give_up_call();
  void add_text(char byte);
  void add(reply_part_kind kind, std::string_view text);
  [[nodiscard]] std::vector<std::string_view> awaited_markers() const;

  reply_format format_;
  std::vector<detail::callable_tool> tools_;
  bool has_schema_;
  reply reply_;
  std::vector<reply_part> parts_;

  stage stage_;
  reply_part_kind field_;  ///< Where text goes: to the reasoning, or to the content.
  bool follows_marker_;    ///< Then blanks at the start of a field are dropped.
  std::string blanks_;     ///< They are dropped if a marker follows.
  std::string held_;       ///< What may be the start of a marker, or of a call.

  std::size_t call_start_ = 0;  ///< In `held_`, of the call's name or object.
  nesting nesting_;
  bool is_in_list_ = false;
  bool has_tried_head_ = false;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/reply/reader.ipp>
#endif
