#pragma once

// What a GGUF file says of its model and its tokens.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/model/concepts.hpp>
#include <gradus/interop/llama_cpp/log.hpp>
#include <gradus/models/model_config.hpp>
#include <gradus/text/tokenizer.hpp>

namespace gradus::detail::llama_cpp {

/// Empty if the file has no such key. Long values are cut short.
inline std::string metadata(const llama_model* model, const std::string& key) {
  std::array<char, 128> value{};
  llama_model_meta_val_str(model, key.c_str(), value.data(), value.size());
  return value.data();
}

inline std::shared_ptr<llama_model> open(const std::filesystem::path& file, index_t gpu_layers) {
  if (std::error_code ignored; !is_regular_file(file, ignored)) fail(failure_code::not_found, file, ": no such file");
  static std::once_flag once;
  std::call_once(once, [] {
    if (ggml_backend_reg_count() == 0) ggml_backend_load_all();  // Some builds keep even the CPU's code in a plug-in.
    llama_backend_init();
  });
  llama_model_params settings = llama_model_default_params();
  settings.n_gpu_layers = static_cast<std::int32_t>(gpu_layers);
  take_errors();
  llama_model* const loaded = llama_model_load_from_file(file.c_str(), settings);
  if (loaded == nullptr) fail(failure_code::bad_format, file, ": llama.cpp cannot load it", take_errors());
  std::shared_ptr<llama_model> model(loaded, llama_model_free);
  // llama.cpp counts a model as having an encoder only if it is like T5, and not if it is like BERT.
  const bool sees_ahead = metadata(loaded, metadata(loaded, "general.architecture") + ".attention.causal") == "false";
  // Their states cannot be cut back to a position, which beams, speculation and eviction all rest on.
  if (sees_ahead || llama_model_has_encoder(loaded) || llama_model_is_recurrent(loaded) ||
      llama_model_is_hybrid(loaded) || llama_model_is_diffusion(loaded)) {
    fail(failure_code::unsupported, file, ": only a decoder with an attention cache can be used");
  }
  return model;
}

inline model_config config_of(const llama_model* model, index_t cells) {
  const std::string family = metadata(model, "general.architecture");
  const auto number = [&](const char* key) { return std::strtoll(metadata(model, family + key).c_str(), nullptr, 10); };
  const index_t heads = std::max(1, llama_model_n_head(model));
  const index_t key_length = number(".attention.key_length");
  return {.model_type = family,
          .vocab_size = llama_vocab_n_tokens(llama_model_get_vocab(model)),
          .hidden_size = llama_model_n_embd(model),
          .intermediate_size = number(".feed_forward_length"),
          .layers = llama_model_n_layer(model),
          .heads = heads,
          .kv_heads = llama_model_n_head_kv(model),
          .head_size = key_length > 0 ? key_length : llama_model_n_embd(model) / heads,
          .max_positions = std::min<index_t>(llama_model_n_ctx_train(model), cells)};
}

inline bool has_tokenizer(const llama_vocab* tokens) { return llama_vocab_type(tokens) != LLAMA_VOCAB_TYPE_NONE; }

inline special_token_ids special_tokens_of(const llama_vocab* tokens) {
  special_token_ids special{.pad = std::max(0, llama_vocab_pad(tokens))};
  for (token_id id = 0; id < llama_vocab_n_tokens(tokens); ++id) {
    if (llama_vocab_is_eog(tokens, id)) special.eos.push_back(id);
  }
  return special;
}

/// Calls a function of llama.cpp that fills a buffer, or gives the negative of the size that it needs.
template <class Buffer>
Buffer filled(std::size_t likely_size, const auto& fill) {
  Buffer buffer(likely_size, 0);
  std::int32_t size = fill(buffer.data(), static_cast<std::int32_t>(buffer.size()));
  if (size < 0) {
    buffer.resize(static_cast<std::size_t>(-index_t{size}));
    size = fill(buffer.data(), static_cast<std::int32_t>(buffer.size()));
  }
  buffer.resize(static_cast<std::size_t>(size));
  return buffer;
}

inline vocabulary vocabulary_of(const llama_vocab* tokens) {
  std::vector<std::string> pieces;
  std::vector<token_id> special;
  for (token_id id = 0; id < llama_vocab_n_tokens(tokens); ++id) {
    pieces.push_back(filled<std::string>(
        15, [&](char* bytes, std::int32_t room) { return llama_token_to_piece(tokens, id, bytes, room, 0, true); }));
    if ((llama_vocab_get_attr(tokens, id) & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN)) != 0)
      special.push_back(id);
  }
  return vocabulary(std::move(pieces), special);
}

inline tokenizer tokenizer_of(const std::shared_ptr<llama_model>& model) {
  const auto encode = [model](std::string_view text, encode_options options) {
    return filled<std::vector<token_id>>(text.size() + 4, [&](token_id* ids, std::int32_t room) {
      // Despite its C interface it throws, such as for a byte that has no token.
      try {
        return llama_tokenize(llama_model_get_vocab(model.get()), text.data(), static_cast<std::int32_t>(text.size()),
                              ids, room, options.add_special_tokens, options.parse_special_tokens);
      } catch (const std::exception& error) {
        fail(failure_code::foreign, "llama.cpp: cannot tokenize the text: ", error.what());
      }
    });
  };
  return {vocabulary_of(llama_model_get_vocab(model.get())), encode};
}

}  // namespace gradus::detail::llama_cpp
