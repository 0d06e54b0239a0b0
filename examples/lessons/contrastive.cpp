// Contrastive decoding (Li et al., 2022): among the tokens that a large model finds plausible, take the one that it
// prefers most over a small model.

#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main() {
  const auto folder = hub::resolve("openai-community/gpt2");
  const auto expert = gpt2<cpu>::load(folder);
  const auto amateur = gpt2<cpu>::load(hub::resolve("distilbert/distilgpt2"));
  const auto words = tokenizer::load(folder);

  const auto contrast = [](const score_matrix<cpu>& large, const score_matrix<cpu>& small) {
    const auto plausible = large >= unsqueeze<nth<1>>(max<axis::vocab>(large)) + std::log(0.1);
    return where(plausible, log_softmax<axis::vocab>(large) - log_softmax<axis::vocab>(small), -INFINITY);
  };
  const auto model = combine(expert, amateur, contrast);

  const sequences<cpu> prompts{words.encode("The lighthouse keeper")};
  const auto result = generate(model, prompts, {.max_new_tokens = 20});
  std::cout << words.decode(result.sequences[0][0].ids) << '\n';
}
