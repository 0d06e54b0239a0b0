#include "fixtures.hpp"

namespace {

/// Notes how many inputs each pass has.
struct counted_model : auto_model<> {
  std::shared_ptr<std::vector<std::size_t>> passes = std::make_shared<std::vector<std::size_t>>();

  output operator()(input in, const forward_options& options = {}) const {
    passes->push_back(1);
    return auto_model<>::operator()(std::move(in), options);
  }

  [[nodiscard]] auto read_together(std::span<const joint_call<input>> calls,
                                   const forward_options& options = {}) const {
    passes->push_back(calls.size());
    return auto_model<>::read_together(calls, options);
  }
};

generation_hooks<> particles_under(const std::string& pattern) {
  generation_hooks<> hooks = held_to(pattern);
  hooks.strategy = [](auto steps) { return particle_search<cpu>(std::move(steps), {.particles = 6, .seed = 3}); };
  return hooks;
}

}  // namespace

TEST_CASE("particles do not take the filters of sampling for their constraint") {
  CHECK_FAILS(generate(tiny("llama"), sequences<cpu>{{5}}, {.do_sample = true}, particles_under("[0-9]")),
              invalid_argument, "do_sample");
}

TEST_CASE("every method gives the same bits served, in a batch and alone") {
  const std::string name = GENERATE("llama", "t5");
  const auto model = tiny(name);
  const single_worker_backend backend(model, {.prefill_tokens = 20});
  std::vector<std::pair<std::string, generation_hooks<>>> methods{
      {"num_beams=4,num_beam_groups=2,diversity_penalty=1.5,num_return_sequences=3", {}},
      {"penalty_alpha=0.6,top_k=4", {}},
      {"penalty_alpha=0.6,top_k=4", held_to("[0-9]A[0-1]B?")},
      {"do_sample,seed=5,dry_multiplier=2,dry_allowed_length=1,xtc_probability=0.5,xtc_threshold=0.05,top_n_sigma=2",
       {}},
      {"", particles_under("[0-9]{2,6}[A-F]")}};
  if (name == "llama")
    methods.insert(methods.end(), {{"dola_layers=[0,1]", {}},
                                   {"dola_layers=[0,1]", held_to("[0-9]A[0-1]B?")},
                                   {"dola_layers=high,do_sample,seed=1,num_return_sequences=2", {}}});
  const std::vector<ids> prompts{random_prompt(37, 1), random_prompt(3, 2), random_prompt(37, 1)};
  const auto options_of = [](const std::string& text) {
    return parse_options("max_new_tokens=9,top_logprobs=2," + text);
  };

  std::vector<ticket> tickets;
  for (const auto& [text, hooks] : methods) {
    for (const ids& prompt : prompts) tickets.push_back(backend.submit(prompt, options_of(text), hooks));
  }
  for (auto pending = tickets.begin(); const auto& [text, hooks] : methods) {
    CAPTURE(name, text);
    const generation_result batch = generate(model, sequences<cpu>(prompts), options_of(text), hooks);
    for (std::size_t i = 0; i < prompts.size(); ++i, ++pending) {
      const generation_result alone = generate(model, sequences<cpu>{prompts[i]}, options_of(text), hooks);
      const generation_result served = pending->wait().value();
      CHECK(same_sequences(served, alone));
      CHECK(same_sequences({{batch.sequences[i]}, {}, {}}, alone));
      CHECK(served.sequences[0][0].top_logprobs == alone.sequences[0][0].top_logprobs);
      CHECK(pending->next().value().top_logprobs == alone.sequences[0][0].top_logprobs.at(0));
    }
  }
}

TEST_CASE("8 DoLa requests share each pass of the model") {
  const counted_model model{tiny("llama")};
  const single_worker_backend backend(model);
  gate held;
  std::vector<ticket> tickets;
  tickets.push_back(backend.submit(ids{5}, {.max_new_tokens = 1}, held.hooks()));
  held.wait_for_worker();
  for (unsigned i = 0; i < 8; ++i)
    tickets.push_back(
        backend.submit(random_prompt(4 + i, i), parse_options("dola_layers=[0,1],max_new_tokens=3,ignore_eos_token")));
  held.open();
  for (ticket& each : tickets) CHECK(each.wait().has_value());
  CHECK(*model.passes == std::vector<std::size_t>{1, 8, 8, 8});
}

TEST_CASE("a batch has no more rows than max_rows, unless it is one request") {
  const counted_model model{tiny("llama")};
  const single_worker_backend backend(model, {.max_batch = 4, .max_rows = 6});
  gate held;
  std::vector<ticket> tickets;
  tickets.push_back(backend.submit(ids{5}, {.max_new_tokens = 1}, held.hooks()));
  held.wait_for_worker();
  for (const index_t beams : {3, 3, 3, 9})
    tickets.push_back(backend.submit(ids{6}, {.max_new_tokens = 1, .num_beams = beams}));
  held.open();
  for (ticket& each : tickets) CHECK(each.wait().has_value());
  CHECK(*model.passes == std::vector<std::size_t>{1, 2, 1, 1});
}

TEST_CASE("particles under a grammar approach the model's distribution over its texts") {
  const auto model = tiny("llama");
  const sequences<cpu> prompt{{5, 9}};
  // After 1 and 2 the grammar leaves one token, and after 0 three, which a mask alone does not heed.
  const std::vector<ids> texts{{4, 4, 1}, {4, 5, 1}, {4, 6, 1}, {5, 4, 1}, {6, 5, 1}};
  generation_hooks<> hooks = held_to("0[012]|10|21");
  hooks.strategy = [](auto steps) { return particle_search<cpu>(std::move(steps), {.particles = 2000}); };
  const auto particles = generate(model, prompt, {}, hooks).sequences[0];
  const auto exact = score(model, prompt, texts);

  double total = 0;
  double error = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const double probability = std::pow(exact[i].perplexity, -3);
    double weight = 0;
    for (const generated_sequence& each : particles) weight += each.ids == texts[i] ? std::exp(each.score) : 0;
    total += probability;
    error += std::abs(weight - probability);
  }
  CHECK(error < 0.1 * total);
}

TEST_CASE("speculation changes no token of DoLa, which reads the hidden states of each guessed position") {
  const auto model = tiny("llama");
  const sequences<cpu> prompt{random_prompt(9, 4)};
  const generation_options options = parse_options("dola_layers=[0,1],max_new_tokens=20,ignore_eos_token");
  const generation_result fast =
      generate(model, prompt, options, {.draft = draft_model(model, {.max_tokens = 4, .min_probability = 0})});
  CHECK(same_sequences(fast, generate(model, prompt, options)));
  CHECK(fast.statistics.iterations == 4);
}

TEST_CASE("score gives a shared prompt's continuations the bits that each gets alone") {
  const auto model = tiny(GENERATE("llama", "t5"));
  const sequences<cpu> prompt{random_prompt(40, 5)};
  const std::vector<ids> continuations{random_prompt(70, 6), {7}, random_prompt(3, 7)};
  const auto together = score(model, prompt, continuations);
  for (std::size_t i = 0; i < continuations.size(); ++i)
    CHECK(together[i].logprobs == score(model, prompt, {continuations[i]})[0].logprobs);
}
