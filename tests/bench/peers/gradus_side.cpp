// Usage: bench_gradus_side FOLDER WEIGHTS THREADS f32|f16 [f32|bf16]: the formats of the cache and the activations. See
// side.hpp.

#include <gradus/models.hpp>
#include <gradus/text.hpp>

#include "../../../examples/weight_names.hpp"
#include "side.hpp"

namespace {

using namespace gradus;

class gradus_engine {
 public:
  gradus_engine(const std::string& folder, const load_options& loading, cache_format cache)
      : text_(tokenizer::load(folder)), model_(auto_model<cpu>::load(folder, loading)), cache_{cache} {}

  void read(const std::vector<side::token_list>& prompts) {
    input_ = model_.start(sequences<cpu>(prompts), cache_);
    step(1);
  }

  void step(int count) {
    for (; count > 0; --count) {
      auto output = model_(std::move(input_));
      const auto next = greedy{}(output.tokens, output.logits);
      input_ = output_to_input(std::move(output), prep_next(next));
    }
  }

  void search(int beams, const std::vector<side::token_list>& prompts, int count) const {
    generate(model_, sequences<cpu>(prompts), {.max_new_tokens = count, .min_new_tokens = count, .num_beams = beams});
  }

  [[nodiscard]] std::vector<float> logits(const side::token_list& ids) const {
    return to_vector(model_(model_.start({ids}, cache_), {.positions = std::ssize(ids)}).logits);
  }

 private:
  tokenizer text_;  ///< Not used, but llama.cpp's time to start includes reading its vocabulary.
  auto_model<cpu> model_;
  cache_options cache_;
  auto_model<cpu>::input input_;
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const thread_count threads(std::stoi(arguments.at(3)));
  gradus_engine engine(arguments.at(1),
                       {.weights = weight_format_named(arguments.at(2)),
                        .activations = activation_format_named(argc > 5 ? arguments[5] : "f32")},
                       arguments.at(4) == "f16" ? cache_format::f16 : cache_format::f32);
  side::answer_lines(engine);
}
