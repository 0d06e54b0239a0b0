// A chain of steps with a lambda in it, read as a lazy range of tokens.

#include <iostream>

#include <range/v3/view/take.hpp>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/streams.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main() {
  const auto folder = hub::resolve("openai-community/gpt2");
  const auto model = gpt2<cpu>::load(folder);
  const auto words = tokenizer::load(folder);
  const sequences<cpu> prompt{words.encode("A story without the fifth letter:")};

  const auto no_letter_e = per_row([&](sequence_view, std::span<float> scores) {
    for (token_id id = 0; id < std::ssize(scores); ++id) {
      if (words.vocabulary()[id].find_first_of("eE") != std::string_view::npos) scores[id] = -INFINITY;
    }
  });
  auto choose = repetition_penalty{1.1} | no_letter_e | temperature{0.8} | top_k{50} | top_p{0.9} | sample{42};

  const stream_decoder text(words, prompt[0].tokens);
  auto chunks = token_stream(model, prompt, choose) | ranges::views::take(30) | decoded_by(text);
  for (const std::string& chunk : chunks) std::cout << chunk << std::flush;
  std::cout << '\n';
}
