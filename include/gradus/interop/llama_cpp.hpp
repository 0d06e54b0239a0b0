#pragma once

// A GGUF file as a gradus model, run by llama.cpp. Link gradus::llama_cpp.

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation.hpp>
#include <gradus/interop/llama_cpp/context.hpp>
#include <gradus/interop/llama_cpp/file.hpp>
#include <gradus/text/chat_template.hpp>

namespace gradus {

/// How llama.cpp holds a `gguf_model`. Members are only ever added.
struct gguf_options {
  index_t cache_tokens = 8192;             ///< The size of llama.cpp's cache, for all rows together.
  index_t max_rows = 64;                   ///< The rows that it holds at once, up to 256. Any more take turns.
  cache_format cache = cache_format::f32;  ///< f32 or f16. Only f16 lets llama.cpp use flash attention.
  index_t gpu_layers = 0;                  ///< How many layers llama.cpp puts on a GPU.
  bool capture_log = true;  ///< Silences llama.cpp in the whole process, and puts its errors into the failures.
};

/// What a `gguf_model` carries from step to step: each row's share of llama.cpp's cache. It is move-only.
class gguf_state {
 public:
  gguf_state() = default;
  gguf_state(gguf_state&&) noexcept = default;
  gguf_state& operator=(gguf_state&&) noexcept = default;
  gguf_state& operator=(const gguf_state&) = delete;
  ~gguf_state() = default;

  /// A copy, which goes on by itself from the same past.
  [[nodiscard]] gguf_state fork() const { return *this; }

  /// Row i becomes what row `parents[i]` was.
  /// \throws out_of_range if a parent is not a row.
  void reorder(std::span<const index_t> parents) { detail::reorder_rows("gguf_state", rows_, parents); }

  /// Forgets each row's tokens past its length.
  void truncate(std::span<const index_t> lengths) {
    detail::require_one_per_row("gguf_state: truncate", lengths.size(), std::ssize(rows_));
    for (std::size_t i = 0; i < rows_.size(); ++i)
      rows_[i].length = std::clamp<index_t>(lengths[i], 0, rows_[i].length);
  }

 private:
  friend class gguf_model;

  explicit gguf_state(index_t rows) : rows_(static_cast<std::size_t>(rows)) {}
  gguf_state(const gguf_state&) = default;

  std::vector<detail::llama_cpp::row> rows_;
};

/// A GGUF file as a model, run by llama.cpp. It is cheap to copy, and shareable between threads, whose calls take
/// turns. Unlike a built-in model's, its logits can differ in their last bits from one batch to another.
class gguf_model {
 public:
  using device_type = cpu;                                          ///< Its logits are on the host.
  using input = model_input<sequences<cpu>, gguf_state>;            ///< What it is called on.
  using logits = logit_tensor<cpu>;                                 ///< [batch, seq, vocab].
  using output = model_output<logits, sequences<cpu>, gguf_state>;  ///< What it gives.

  /// Opens a file, and makes llama.cpp's cache.
  /// \throws not_found if there is no such file.
  /// \throws bad_format if llama.cpp cannot load it.
  /// \throws unsupported if it is no decoder with an attention cache, or `cache` is fp8.
  /// \throws invalid_argument if an option is out of its range.
  /// \throws limit_exceeded if llama.cpp cannot make the cache.
  [[nodiscard]] static gguf_model load(const std::filesystem::path& file, const gguf_options& options = {}) {
    const llama_context_params settings = settings_from(options);
    if (options.capture_log) detail::llama_cpp::capture_log();
    return gguf_model(
        std::make_shared<parts>(detail::llama_cpp::open(file, options.gpu_layers), settings, options.cache));
  }

  /// Its sizes.
  [[nodiscard]] const model_config& config() const noexcept { return parts_->config; }

  /// Its end and padding tokens.
  [[nodiscard]] const special_token_ids& special_tokens() const noexcept { return parts_->special; }

  /// None are set.
  [[nodiscard]] generation_options default_options() const { return {}; }

  /// The longest row that it reads.
  [[nodiscard]] std::optional<index_t> position_limit() const noexcept { return config().max_positions; }

  /// llama.cpp's own tokenizer, if the file has one, with the vocabulary that grammars and stop strings need. Each call
  /// builds that anew.
  [[nodiscard]] std::optional<gradus::tokenizer> tokenizer() const {
    if (!detail::llama_cpp::has_tokenizer(tokens())) return std::nullopt;
    return detail::llama_cpp::tokenizer_of(parts_->model);
  }

  /// The file's chat template, if it has one. It fails as that class's constructor does.
  [[nodiscard]] std::optional<gradus::chat_template> chat_template() const {
    const char* const source = llama_model_chat_template(parts_->model.get(), nullptr);
    if (source == nullptr || !detail::llama_cpp::has_tokenizer(tokens())) return std::nullopt;
    const auto text_of = [&](token_id id) { return id < 0 ? "" : llama_vocab_get_text(tokens(), id); };
    return gradus::chat_template(
        source, {{"bos_token", text_of(llama_vocab_bos(tokens()))}, {"eos_token", text_of(llama_vocab_eos(tokens()))}});
  }

  /// The input of the first step. The cache was made at loading, so `cache` cannot ask for a smaller format than that,
  /// and its limit is not used.
  /// \throws unsupported if it does ask for another.
  /// \throws invalid_argument if a prompt is empty.
  [[nodiscard]] input start(const sequences<cpu>& prompts, const cache_options& cache = {}) const {
    detail::require_tokens(prompts);
    if (cache.format != cache_format::f32 && cache.format != parts_->format) {
      detail::fail(failure_code::unsupported, "kv_cache_fp8, kv_cache_f16: a GGUF model's cache is chosen at loading");
    }
    return {prompts, gguf_state(prompts.size())};
  }

  /// Reads the tokens that are new to the state, and gives the logits at the last positions.
  /// \throws limit_exceeded if a row is past the position limit, or the cache has no room for it.
  /// \throws out_of_range if a token id is outside the vocabulary.
  /// \throws invalid_argument if `options.positions` is not between 1 and a row's length.
  /// \throws unsupported if hidden states are asked for.
  /// \throws cancelled if `options.cancel` asks for it.
  /// \throws foreign if llama.cpp fails.
  output operator()(input in, const forward_options& options = {}) const {
    if (options.hidden_states || options.last_hidden_state)
      detail::fail(failure_code::unsupported, "gguf_model: it gives no hidden states");
    auto each = read(std::array{joint_call<input>{&in, options.positions}}, options.cancel);
    return {std::move(each.front()), std::move(in.tokens), std::move(in.state)};
  }

  /// Reads several inputs in one pass: see `batching_model`. It fails as a call does.
  [[nodiscard]] std::vector<logits> read_together(std::span<const joint_call<input>> calls) const {
    return read(calls, {});
  }

  /// The part of llama.cpp's cache that one row of `length` tokens takes.
  [[nodiscard]] index_t cache_bytes(index_t length, cache_format /*asked*/ = cache_format::f32) const {
    const index_t element = parts_->format == cache_format::f32 ? 4 : 2;
    return length * config().layers * config().kv_heads * config().head_size * 2 * element;
  }

  /// The bytes of the whole cache. A backend admits no more than this holds.
  [[nodiscard]] index_t cache_capacity() const { return cache_bytes(parts_->context.cells()); }

 private:
  struct parts {
    std::shared_ptr<llama_model> model;
    detail::llama_cpp::context context;
    cache_format format;
    model_config config = detail::llama_cpp::config_of(model.get(), context.cells());
    special_token_ids special = detail::llama_cpp::special_tokens_of(llama_model_get_vocab(model.get()));

    parts(std::shared_ptr<llama_model> loaded, const llama_context_params& settings, cache_format cache)
        : model(std::move(loaded)), context(model.get(), settings), format(cache) {}
  };

  explicit gguf_model(std::shared_ptr<parts> loaded) : parts_(std::move(loaded)) {}

  static llama_context_params settings_from(const gguf_options& o) {
    const auto most_rows = static_cast<index_t>(llama_max_parallel_sequences());
    detail::valid("cache_tokens", o.cache_tokens, o.cache_tokens >= 256 && o.cache_tokens <= 1 << 24,
                  "between 256 and 16777216");
    detail::valid("max_rows", o.max_rows, o.max_rows > 0 && o.max_rows <= most_rows,
                  detail::concat("between 1 and ", most_rows));
    if (o.cache == cache_format::fp8) detail::fail(failure_code::unsupported, "gguf_model: llama.cpp has no fp8 cache");
    llama_context_params settings = llama_context_default_params();
    settings.n_ctx = static_cast<std::uint32_t>(o.cache_tokens);
    settings.n_batch = settings.n_ubatch = 256;
    settings.n_seq_max = static_cast<std::uint32_t>(o.max_rows);
    settings.kv_unified = true;  // Rows then share the cells of a common past, and any row may use all of them.
    settings.swa_full = true;    // A window must not forget what a rollback needs again.
    const bool exact = o.cache == cache_format::f32;
    settings.type_k = settings.type_v = exact ? GGML_TYPE_F32 : GGML_TYPE_F16;
    settings.flash_attn_type = exact ? LLAMA_FLASH_ATTN_TYPE_DISABLED : LLAMA_FLASH_ATTN_TYPE_AUTO;
    return settings;
  }

  [[nodiscard]] const llama_vocab* tokens() const { return llama_model_get_vocab(parts_->model.get()); }

  [[nodiscard]] std::vector<logits> read(std::span<const joint_call<input>> calls,
                                         const std::stop_token& cancel) const {
    std::vector<logits> results;
    std::vector<detail::llama_cpp::reading> rows;
    for (const auto& [in, positions] : calls) {
      detail::require_one_per_row("gguf_model", in->state.rows_.size(), in->tokens.size());
      for (index_t row = 0; row < in->tokens.size(); ++row) check(in->tokens[row].tokens, positions);
      auto [result, out] = detail::uninitialised<logits>({in->tokens.size(), positions, config().vocab_size});
      for (index_t row = 0; row < in->tokens.size(); ++row) {
        rows.push_back({&in->state.rows_[row], in->tokens[row].tokens, positions, out});
        out += positions * config().vocab_size;
      }
      results.push_back(std::move(result));
    }
    parts_->context.read(rows, cancel);
    return results;
  }

  void check(std::span<const token_id> row, index_t positions) const {
    if (std::ssize(row) > *position_limit()) detail::fail_past_limit(std::ssize(row), *position_limit());
    detail::valid("gguf_model: positions", positions, positions > 0 && positions <= std::ssize(row),
                  "between 1 and the row's length");
    detail::require_known_ids("gguf_model", row, config().vocab_size);
  }

  std::shared_ptr<parts> parts_;
};

}  // namespace gradus
