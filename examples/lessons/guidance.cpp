// Classifier-free guidance (Sanchez et al., 2023): push the scores away from what the model would say with only the
// last token of the prompt. This is transformers' guidance_scale.

#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main() {
  const auto folder = hub::resolve("openai-community/gpt2");
  const auto model = gpt2<cpu>::load(folder);
  const auto words = tokenizer::load(folder);

  const auto guide = [](const score_matrix<cpu>& with_prompt, const score_matrix<cpu>& without) {
    const auto base = log_softmax<axis::vocab>(without);
    return base + (log_softmax<axis::vocab>(with_prompt) - base) * 1.5;
  };
  const auto last_token_only = [](const sequences<cpu>& prompts) {
    std::vector<std::vector<token_id>> rows(prompts.size());
    for (index_t row = 0; row < prompts.size(); ++row) rows[row] = {prompts[row].tokens.back()};
    return sequences<cpu>(rows);
  };

  const sequences<cpu> prompts{words.encode("Today a dragon flew over Paris, and")};
  const auto result = generate(combine(model, model, guide, last_token_only), prompts, {.max_new_tokens = 20});
  std::cout << words.decode(result.sequences[0][0].ids) << '\n';
}
