#pragma once

// Tokenizers so small that the tests' expected ids can be worked out by hand.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/text/tokenizer.hpp>

#include "support/files.hpp"

namespace fixtures {

using ids = std::vector<gradus::token_id>;

/// The members of a tokenizer.json, each as JSON text.
struct tokenizer_file {
  std::map<std::string, std::string> members;

  [[nodiscard]] tokenizer_file with(const std::string& name, std::string_view json) const {
    tokenizer_file changed = *this;
    changed.members[name] = json;
    return changed;
  }

  [[nodiscard]] std::string text() const {
    std::string json;
    for (const auto& [name, value] : members) {
      json += gradus::detail::concat(json.empty() ? "{" : ",", "\n\"", name, "\": ", value);
    }
    return json + "\n}";
  }
};

inline gradus::tokenizer load_text(std::string_view json) {
  const support::scratch_folder folder;
  return gradus::tokenizer::load(folder.write("tokenizer.json", json));
}

inline gradus::tokenizer load(const tokenizer_file& file) { return load_text(file.text()); }

/// The printable ASCII characters have their codes as ids; so do the space (Ġ), the newline (Ċ) and the bytes of 🦊.
inline std::string byte_level_model(std::string_view merges) {
  std::string vocab = R"("Ġ": 32, "Ċ": 10, "ð": 240, "Ł": 159, "¦": 166, "Ĭ": 138,
                         "ĠĠ": 300, "ĊĠĠ": 301, "ĊĠĠĠ": 302, "Ġb": 303, "aa": 304, "aaaa": 305, "ab": 306)";
  for (char c = '!'; c <= '~'; ++c) {
    vocab += gradus::detail::concat(", \"", c == '"' || c == '\\' ? "\\" : "", c, "\": ", int{c});
  }
  return gradus::detail::concat(R"({"type": "BPE", "merges": )", merges, R"(, "vocab": {)", vocab, "}}");
}

inline tokenizer_file gpt2_like() {
  return {
      {{"model", byte_level_model(R"(["Ġ Ġ", "Ċ ĠĠ", "ĊĠĠ Ġ", "Ġ b", "a a", "aa aa"])")},
       {"added_tokens", R"([{"id": 400, "content": "<|end|>", "special": true}, {"id": 401, "content": "<think>"}])"},
       {"pre_tokenizer", R"({"type": "ByteLevel", "add_prefix_space": false})"},
       {"decoder", R"({"type": "ByteLevel"})"}}};
}

inline tokenizer_file llama2_like() {
  return {{{"model", R"({"type": "BPE", "unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true,
              "vocab": {"<unk>": 0, "<s>": 1, "</s>": 2, "▁": 3, "H": 4, "i": 5, "Hi": 6, "▁Hi": 7, "<0x0A>": 10,
                        "<0xF0>": 240, "<0x9F>": 159, "<0xA6>": 166, "<0x8A>": 138},
              "merges": ["H i", "▁ Hi"]})"},
           {"added_tokens", R"([{"id": 1, "content": "<s>", "special": true},
                                {"id": 2, "content": "</s>", "special": true}])"},
           {"normalizer", R"({"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
                              {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]})"},
           {"post_processor", R"({"type": "TemplateProcessing", "special_tokens": {"<s>": {"ids": [1]}},
                                  "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]})"},
           {"decoder", R"({"type": "Sequence", "decoders": [
                           {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
                           {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]})"}}};
}

inline tokenizer_file t5_like() {
  const std::string metaspace = R"({"type": "Metaspace", "replacement": "▁", "add_prefix_space": true})";
  return {{{"model", R"({"unk_id": 2, "vocab": [["<pad>", 0.0], ["</s>", 0.0], ["<unk>", 0.0], ["▁", -2.0],
              ["▁Good", -5.0], ["▁day", -5.0], ["<", -6.0], ["/s", -6e0], [">", -6], ["▁da", -1.0], ["y", -4.5]]})"},
           {"added_tokens", R"([{"id": 1, "content": "</s>", "special": true}])"},
           {"pre_tokenizer", metaspace},
           {"decoder", metaspace}}};
}

}  // namespace fixtures
