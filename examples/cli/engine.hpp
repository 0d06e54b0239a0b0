#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <gradus/pipeline.hpp>

namespace cli {

using token_list = std::vector<gradus::token_id>;

/// The part of `gradus::text_hooks` that is the same on every device.
struct listeners {
  std::function<void(const gradus::streamed_text&)> on_text{};
  std::optional<gradus::grammar_matcher> grammar{};
  std::stop_token cancel{};
};

/// A pipeline on a device that is chosen at run time.
class engine {
 public:
  virtual ~engine() = default;

  [[nodiscard]] virtual const gradus::tokenizer& tokenizer() const = 0;
  [[nodiscard]] virtual const gradus::chat_template& chat_template() const = 0;
  [[nodiscard]] virtual gradus::grammar_matcher matcher(const gradus::grammar& language) const = 0;
  [[nodiscard]] virtual bool has_encoder() const = 0;
  virtual void check(const gradus::generation_options& options) const = 0;

  [[nodiscard]] virtual gradus::text_result generate(const std::vector<token_list>& prompts,
                                                     const gradus::generation_options& options,
                                                     const listeners& with) const = 0;
  [[nodiscard]] virtual gradus::continuation_score score(const token_list& prompt, const token_list& continuation,
                                                         gradus::cache_options cache) const = 0;

  virtual void begin_chat(const gradus::conversation_options& options) = 0;
  virtual gradus::text_result say(const std::string& text, const gradus::generation_options& options,
                                  const listeners& with) = 0;
};

/// Defined in a file for each device, since each takes long to compile.
template <class Device>
std::unique_ptr<engine> load_engine(const std::string& folder, const gradus::load_options& options);

}  // namespace cli
