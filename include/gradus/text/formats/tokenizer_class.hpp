#pragma once

// Which class transformers' AutoTokenizer picks for a checkpoint, and what that class assumes.

#include <array>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

namespace gradus::detail::tokenizing {

/// `generic` takes tokenizer.json as it stands. It also serves for the classes of families that gradus does not run.
enum class tokenizer_class { generic, gpt2, roberta, qwen2, llama, t5, pegasus };

inline tokenizer_class class_named(std::string_view name) {
  using enum tokenizer_class;
  constexpr auto classes = std::to_array<std::pair<std::string_view, tokenizer_class>>({
      {"GPT2Tokenizer", gpt2},
      {"RobertaTokenizer", roberta},
      {"BartTokenizer", roberta},
      {"Qwen2Tokenizer", qwen2},
      {"LlamaTokenizer", llama},
      {"T5Tokenizer", t5},
      {"PegasusTokenizer", pegasus},
  });
  if (name.ends_with("Fast")) name.remove_suffix(4);
  for (const auto& [spelling, kind] : classes) {
    if (spelling == name) return kind;
  }
  return generic;
}

/// Either argument may be empty. Many checkpoints of some families declare a wrong class, so theirs is not heeded.
inline tokenizer_class class_for(std::string_view model_type, std::string_view declared) {
  using enum tokenizer_class;
  for (const char* type : {"mistral", "mistral3", "mixtral", "ministral", "ministral3", "phi3", "granite", "granitemoe",
                           "olmo2", "qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"}) {
    if (model_type == type) return generic;
  }
  if (model_type == "qwen2") return qwen2;
  if (!declared.empty()) return class_named(declared);
  if (model_type == "gpt2") return gpt2;
  if (model_type == "bart") return roberta;
  if (model_type == "qwen3" || model_type == "qwen3_moe") return qwen2;
  if (model_type == "t5") return t5;
  return model_type == "pegasus" ? pegasus : generic;
}

/// The entries that count where a checkpoint's files have none of the same name.
inline nlohmann::json default_settings_of(tokenizer_class kind) {
  switch (kind) {
    case tokenizer_class::gpt2:
      return {{"bos_token", "<|endoftext|>"}, {"eos_token", "<|endoftext|>"}, {"unk_token", "<|endoftext|>"}};
    case tokenizer_class::qwen2:
      return {{"eos_token", "<|endoftext|>"}, {"unk_token", "<|endoftext|>"}, {"pad_token", "<|endoftext|>"}};
    case tokenizer_class::roberta:
      return {{"bos_token", "<s>"},   {"eos_token", "</s>"}, {"unk_token", "<unk>"},  {"sep_token", "</s>"},
              {"pad_token", "<pad>"}, {"cls_token", "<s>"},  {"mask_token", "<mask>"}};
    case tokenizer_class::llama: return {{"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}};
    case tokenizer_class::t5:
      return {{"eos_token", "</s>"}, {"unk_token", "<unk>"}, {"pad_token", "<pad>"}, {"extra_ids", 100U}};
    case tokenizer_class::pegasus:
      return {{"eos_token", "</s>"},      {"unk_token", "<unk>"},          {"pad_token", "<pad>"},
              {"mask_token", "<mask_2>"}, {"mask_token_sent", "<mask_1>"}, {"offset", 103U}};
    default: return nlohmann::json::object();
  }
}

}  // namespace gradus::detail::tokenizing
