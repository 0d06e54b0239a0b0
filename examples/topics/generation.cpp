// Loading GPT-2, generating with it and scoring with it: first with token ids, and then with text.

#include <iostream>
#include <vector>

#include <gradus/pipeline.hpp>

using namespace gradus;

int main() {
  const auto folder = hub::resolve("openai-community/gpt2");
  const auto model = auto_model<cpu>::load(folder);
  const auto words = tokenizer::load(folder);

  const sequences<cpu> prompts{words.encode("The capital of France is")};
  const generation_result result = generate(model, prompts, {.max_new_tokens = 20});
  std::cout << words.decode(result.sequences[0][0].ids) << '\n';

  stream_decoder text(words, prompts[0].tokens);
  const auto print = [&](const streamed_token& token) { std::cout << text.push(token.id) << std::flush; };
  generate(model, prompts, {.max_new_tokens = 20}, {.on_token = print});
  std::cout << text.finish() << '\n';

  const generation_options sampled{.max_new_tokens = 8, .do_sample = true, .top_p = 0.9, .seed = 1};
  const generation_options same = parse_options("max_new_tokens=8,do_sample,top_p=0.9,seed=1");
  const auto draw = [&](const auto& options) { return generate(model, prompts, options).sequences[0][0].ids; };
  std::cout << (draw(sampled) == draw(same) ? "the same draw" : "another draw") << '\n';

  const std::vector<std::vector<token_id>> answers{words.encode(" Paris"), words.encode(" banana")};
  for (const continuation_score& each : score(model, prompts, answers)) std::cout << each.perplexity << '\n';

  const auto output = model(model.start(prompts));
  std::cout << output.logits.sizes() << '\n';  // [batch, seq, vocab]

  const auto small = gpt2<cpu, pinned{.vocab = 50257}>::load(folder, {.weights = weight_format::q8});
  std::cout << words.decode(generate(small, prompts, {.max_new_tokens = 2}).sequences[0][0].ids) << '\n';

  const pipeline writer("openai-community/gpt2");
  const text_result batch = writer.generate({"The capital of France is", "1, 2, 3,"}, {.max_new_tokens = 2});
  for (const auto& of_prompt : batch.sequences) std::cout << of_prompt[0].text << '\n';

  const auto show = [](const streamed_text& chunk) { std::cout << chunk.text << std::flush; };
  writer("The capital of France is", {.max_new_tokens = 20}, {.on_text = show});
  std::cout << '\n';
}
