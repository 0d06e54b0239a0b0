// More of what programs could do with 0.1.0.

#include <gradus/models.hpp>
#include <gradus/pipeline.hpp>

#include "fixtures.hpp"

namespace api_0_2 {
namespace {

using api_0_1::id_list;

/// The counter, with a state whose `truncate` is not the one that `generate` would call.
struct oddly_named {
  struct state {
    void truncate(int /*unrelated*/) {}
  };
  using input = model_input<sequences<>, state>;

  [[nodiscard]] static special_token_ids special_tokens() { return {}; }
  [[nodiscard]] static input start(const sequences<>& prompts) { return {prompts}; }

  auto operator()(input in) const {
    const auto output = api_0_1::counter()({in.tokens});
    return model_output{output.logits, output.tokens, in.state};
  }
};

/// A built-in model whose call is replaced, so that it always gives token 7.
struct always_seven : gpt2<> {
  output operator()(input in, const forward_options& options = {}) const {
    output result = gpt2<>::operator()(std::move(in), options);
    const auto ids = arange<tensor<shape<dim<axis::vocab>>, token_id, cpu>>({config().vocab_size});
    result.logits = result.logits * 0 + cast<float>(ids == 7);
    return result;
  }
};

}  // namespace

TEST_CASE("0.1: a conversation over a model with no cache can be copied") {
  const tokenizer words(api_0_1::digits(),
                        [](std::string_view text, encode_options) { return id_list{text[0] - '0'}; });
  const auto last_message = [] { return std::optional(chat_template("{{ messages[-1].content }}")); };
  conversation chat(pipeline(api_0_1::counter(), words, last_message));
  CHECK(chat.say("6").first().text == "78");

  auto branch = chat;
  CHECK(branch.say("5").first().text == "678");
  CHECK((chat.messages().size() == 2 && branch.messages().size() == 4));
  chat = branch;
  CHECK(chat.messages().size() == 4);
}

TEST_CASE("0.1: score asks nothing of a model's state") {
  CHECK(score(oddly_named{}, sequences<>{{5}}, {{6, 7}})[0].perplexity < 1.001);
}

TEST_CASE("0.1: generate calls a class that derives from a built-in model") {
  const always_seven model{gpt2<>::load(api_0_1::checkpoint("gpt2"))};
  CHECK(generate(model, {{1, 2}}, {.max_new_tokens = 3}).sequences[0][0].ids == id_list{7, 7, 7});
}

TEST_CASE("0.1: gradus::compiled leaves other devices to the headers") {
  const generation_options few{.max_new_tokens = 3};
  const auto folder = api_0_1::checkpoint("gpt2");
  CHECK(generate(gpt2<emulated>::load(folder), {{1, 2}}, few).sequences[0][0].ids ==
        generate(gpt2<cpu>::load(folder), {{1, 2}}, few).sequences[0][0].ids);
}

}  // namespace api_0_2
