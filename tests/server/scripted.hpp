#pragma once

// A model that says what its prompt tells it to, so that a test knows the reply. A script stands between two bytes.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/replies.hpp>

namespace scripted {

inline constexpr gradus::token_id end_token = 256;

inline std::string script(std::string_view text) { return '\1' + std::string(text) + '\2'; }

/// The 256 bytes, the end token, and then the markers, which are special tokens.
inline gradus::tokenizer tokenizer_with(const std::vector<std::string>& markers) {
  std::vector<std::string> pieces(256);
  for (int byte = 0; byte < 256; ++byte) pieces[byte] = static_cast<char>(byte);
  pieces.emplace_back("</s>");
  pieces.insert(pieces.end(), markers.begin(), markers.end());
  std::vector<gradus::token_id> special;
  for (gradus::token_id id = end_token; id < std::ssize(pieces); ++id) special.push_back(id);

  const auto encode = [pieces, special](std::string_view text, gradus::encode_options options) {
    std::vector<gradus::token_id> ids;
    for (; !text.empty(); text.remove_prefix(pieces[ids.back()].size())) {
      const auto marker = std::ranges::find_if(special, [&](auto id) { return text.starts_with(pieces[id]); });
      ids.push_back(marker != special.end() && options.parse_special_tokens ? *marker
                                                                            : static_cast<unsigned char>(text[0]));
    }
    return ids;
  };
  return {gradus::vocabulary(pieces, special), encode};
}

/// It scores all tokens alike.
inline auto pipeline_with(const gradus::chat_template& chat, const gradus::tokenizer& words) {
  using namespace gradus;
  const auto flat = [size = words.vocabulary().size()](const token_matrix<cpu>& tokens) {
    return zeros<logit_tensor<cpu>>({tokens.sizes()[0], 1, size});
  };
  return pipeline(model_from(flat, {.eos = {end_token}}), words, [chat] { return chat; });
}

/// Favours the first token of the prompt's last script that was not written yet. A grammar may still forbid that one,
/// and then gets the later ones, so the reply is the script without what was forbidden.
inline auto follower(const gradus::tokenizer& words) {
  return gradus::per_row([words](gradus::sequence_view row, std::span<float> scores) {
    const std::string prompt = words.decode(row.prompt);
    const std::size_t start = prompt.rfind('\1') + 1;
    std::vector<gradus::token_id> ids = words.encode(prompt.substr(start, prompt.rfind('\2') - start));
    ids.push_back(end_token);
    auto next = ids.begin();
    for (const gradus::token_id id : row.generated) {
      if (const auto found = std::find(next, ids.end(), id); found != ids.end()) next = found + 1;
    }
    for (auto later = ids.end(); later-- != next;) scores[*later] = 1e5F - 50.F * static_cast<float>(later - next);
  });
}

}  // namespace scripted
