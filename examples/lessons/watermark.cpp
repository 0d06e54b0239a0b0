// A green-list watermark (Kirchenbauer et al., 2023), as a step with state that runs under beam search. Each row keeps
// a key that all of its tokens have stirred, and the key picks the quarter of the vocabulary that gets a bonus.

#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

std::uint64_t stir(std::uint64_t key, token_id id) { return ((key ^ key >> 29U) + id + 1) * 0x9E37'79B9'7F4A'7C15; }
bool is_green(std::uint64_t key, token_id id) { return stir(key, id) >> 62U == 0; }

struct watermark {
  std::vector<std::uint64_t> keys{};

  void start(const sequences<cpu>& context) { keys.assign(context.size(), 0); }
  void accept(const sequences<cpu>& context) {
    for (index_t row = 0; row < context.size(); ++row) keys[row] = stir(keys[row], context[row].tokens.back());
  }
  void reorder(std::span<const index_t> parents) {
    const auto before = std::exchange(keys, {});
    for (const index_t parent : parents) keys.push_back(before[parent]);
  }
  void operator()(sequence_view row, std::span<float> scores) const {
    for (token_id id = 0; id < std::ssize(scores); ++id) scores[id] += is_green(keys[row.row], id) ? 4.0F : 0.0F;
  }
};

int main() {
  const auto folder = hub::resolve("openai-community/gpt2");
  const auto words = tokenizer::load(folder);
  const auto result = generate(gpt2<cpu>::load(folder), sequences<cpu>{words.encode("The river rose, and")},
                               {.max_new_tokens = 30, .num_beams = 4}, {.processor = per_row(watermark{})});

  const std::vector<token_id>& ids = result.sequences[0][0].ids;
  int green = 0;
  for (std::uint64_t key = 0; const token_id id : ids) green += is_green(std::exchange(key, stir(key, id)), id) ? 1 : 0;
  std::cout << words.decode(ids) << '\n' << green << " of " << ids.size() << " tokens are green\n";
}
