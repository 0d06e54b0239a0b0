#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <gradus/server.hpp>

namespace cli {

using token_list = std::vector<gradus::token_id>;

/// The part of `gradus::text_hooks` that is the same on every device.
struct listeners {
  std::function<void(const gradus::streamed_text&)> on_text{};
  std::optional<gradus::grammar_matcher> grammar{};
  std::stop_token cancel{};
};

/// A pipeline whose model and device are chosen at run time.
class engine {
 public:
  using text_ticket = gradus::text_ticket<gradus::ticket>;

  virtual ~engine() = default;

  [[nodiscard]] virtual const gradus::tokenizer& tokenizer() const = 0;
  [[nodiscard]] virtual const gradus::chat_template& chat_template() const = 0;
  [[nodiscard]] virtual gradus::grammar_matcher matcher(const gradus::grammar& language) const = 0;
  [[nodiscard]] virtual token_list end_tokens() const = 0;
  [[nodiscard]] virtual bool has_encoder() const = 0;
  virtual void check(const gradus::generation_options& options) const = 0;

  /// Later calls speculate, with a draft model that is loaded as this one was, or by prompt lookup.
  virtual void guess_with(const std::string& draft) = 0;
  virtual void guess_from_prompts() = 0;

  virtual void begin_serving(const gradus::backend_options& bounds) = 0;
  virtual text_ticket submit(const token_list& prompt, const gradus::generation_options& options,
                             const listeners& with) const = 0;

  [[nodiscard]] virtual std::vector<gradus::continuation_score> score(
      const std::vector<token_list>& prompts, const std::vector<token_list>& continuations,
      const gradus::generation_options& options) const = 0;

  [[nodiscard]] virtual gradus::server server(const gradus::server_options& options) const = 0;

  virtual void begin_chat(const gradus::conversation_options& options) = 0;
  virtual gradus::text_result say(const std::string& text, const gradus::generation_options& options,
                                  const listeners& with) = 0;
};

/// on_host.cpp has it for `cpu` and `emulated`.
template <class Device>
std::unique_ptr<engine> load_engine(const std::string& folder, const gradus::load_options& options);

}  // namespace cli
