#include "common.hpp"

template <index_t Vocabulary>
struct pinned_model {
  [[nodiscard]] special_token_ids special_tokens() const;
  [[nodiscard]] model_input<sequences<cpu>> start(const sequences<cpu>& prompts) const;
  model_output<logit_tensor<cpu, Vocabulary>, sequences<cpu>> operator()(model_input<sequences<cpu>> input) const;
};

#ifdef GROWING_STATE  // state_type_changes ; dim<axis::seq, 4> ; dim<axis::seq, 5> ; make it dynamic
void test() {
  using tokens = tensor<shape<batch, dim<axis::seq, 4>>, token_id, cpu>;
  auto step = [](auto input, int s) {
    return std::pair{output_to_input(model_output{0, input.tokens}, prep_next(some<per_batch<token_id>>())), s};
  };
  decode(step, after_steps{3}, model_input{some<tokens>()}, 0);  // the mistake
}
#endif

#ifdef OPTIONAL_STEP_CHANGES_STATE  // state_type_changes ; 100 ; 200
void test() {
  auto step = [](const small& x, const int& s) { return std::optional(std::pair{cat<axis::vocab>(x, x), s}); };
  decode(step, some<small>(), 0);  // the mistake
}
#endif

#ifdef STEP_GIVES_NO_PAIR  // not_a_decoding_step
void test() {
  decode([](int x, int) { return x; }, after_steps{3}, 0, 0);  // the mistake
}
#endif

#ifdef CONDITION_TAKES_ONE_STATE  // not_a_loop_condition
void test() {
  decode([](int x, int s) { return std::pair{x, s}; }, [](int x) { return x > 0; }, 0, 0);  // the mistake
}
#endif

#ifdef MISTAKE_INSIDE_A_STEP  // sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 200>>
void test() {
  auto step = [](auto x, int s) {
    return std::pair{x + some<large>(), s};  // the mistake
  };
  decode(step, after_steps{3}, some<small>(), 0);
}
#endif

#ifdef LOGITS_WITHOUT_VOCAB  // greedy_next_tokens ; names_differ ; axis::embed
void test() {
  use(greedy_next_tokens(some<embedded>(), some<per_batch<bool>>(), {}).first);  // the mistake
}
#endif

#ifdef MASK_ON_ANOTHER_DEVICE  // greedy_next_tokens ; devices_differ<cpu, emulated>
void test() {
  use(greedy_next_tokens(some<small>(), some<per_batch<bool, emulated>>(), {}).first);  // the mistake
}
#endif

#ifdef INTEGER_MASK  // apply_unfinished_sequences ; dtypes_differ<bool, int>
void test() {
  use(apply_unfinished_sequences(0, some<per_batch<token_id>>(), some<per_batch<token_id>>()));  // the mistake
}
#endif

#ifdef BATCH_SIZES  // update_unfinished_sequences ; sizes_differ<dim<axis::batch, 2>, dim<axis::batch, 3>>
void test() {
  using two = tensor<shape<dim<axis::batch, 2>>, token_id, cpu>;
  using three = tensor<shape<dim<axis::batch, 3>>, bool, cpu>;
  use(update_unfinished_sequences({1}, some<two>(), some<three>()));  // the mistake
}
#endif

#ifdef FUNCTION_GIVES_NO_TENSOR  // not_a_logits_function
void test() {
  model_from([](const token_matrix<cpu>&) { return 1; });  // the mistake
}
#endif

#ifdef FUNCTION_GIVES_TOKENS  // model_from ; dtypes_differ<float, int>
void test() {
  model_from([](const token_matrix<cpu>& tokens) { return tokens; });  // the mistake
}
#endif

#ifdef FUNCTION_AS_MODEL  // not_a_model ; model_from
void test() {
  generate([](const token_matrix<cpu>&) { return some<small>(); }, sequences<cpu>{{1}});  // the mistake
}
#endif

#ifdef REORDER_TAKES_A_VECTOR  // wrong_step_member<with_state>
struct with_state {
  scores<cpu> operator()(const sequences<cpu>& context, scores<cpu> candidates);
  void reorder(const std::vector<index_t>& parents);
};
void test() {
  const any_processor<cpu> step = with_state{};  // the mistake
}
#endif

#ifdef STATE_REORDERS_BY_A_VECTOR  // wrong_step_member<own_state>
struct own_state {
  void reorder(const std::vector<index_t>& parents);
};
struct own_model {
  using input = model_input<sequences<cpu>, own_state>;
  special_token_ids special_tokens() const;
  input start(const sequences<cpu>& prompts) const;
  model_output<logit_tensor<cpu>, sequences<cpu>, own_state> operator()(input in) const;
};
void test() {
  generate(own_model{}, {{1}});  // the mistake
}
#endif

#ifdef ACCEPT_WITHOUT_REORDER  // wrong_step_member<with_state>
struct with_state {
  scores<cpu> operator()(const sequences<cpu>& context, scores<cpu> candidates);
  void accept(const sequences<cpu>& context);
};
void test() {
  const any_processor<cpu> step = with_state{};  // the mistake
}
#endif

#ifdef PROCESSOR_WITHOUT_CONTEXT  // not_a_processor
void test() {
  auto steps = [](scores<cpu> candidates) { return candidates; } | greedy{};
  use(steps(some<sequences<cpu>>(), some<small>()));  // the mistake
}
#endif

#ifdef SELECTOR_IN_THE_MIDDLE  // not_a_processor<greedy>
void test() {
  use((greedy{} | top_k{1} | greedy{})(some<sequences<cpu>>(), some<small>()));  // the mistake
}
#endif

#ifdef PROCESSOR_AS_SELECTOR  // not_a_selector<top_k>
void test() {
  const any_selector<cpu> select = top_k{1};  // the mistake
}
#endif

#ifdef STOP_GIVES_A_NUMBER  // not_a_stop
void test() {
  const any_stop<cpu> stop = [](const sequences<cpu>&) { return 1; };  // the mistake
}
#endif

#ifdef PINNED_VOCABULARIES  // combine ; sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 200>>
void test() {
  const auto model = combine(pinned_model<100>{}, pinned_model<200>{}, std::plus{});
  use(model(model.start(some<sequences<cpu>>())).logits);  // the mistake
}
#endif

#ifdef STRATEGY_GIVES_TOKENS  // not_a_strategy<greedy>
void test() {
  const any_strategy<cpu> search = greedy{};  // the mistake
}
#endif

#ifdef PER_ROW_GIVES_A_COPY  // result_is_dropped
void test() {
  auto step = per_row([](sequence_view, std::span<float> values) { return std::vector<float>(values.size()); });
  step(some<sequences<cpu>>(), some<small>());  // the mistake
}
#endif

#ifdef INPUT_NOT_MOVED  // must_be_moved ; std::move
void test() {
  const auto model = some<gpt2<cpu>>();
  greedy choose;
  auto step = [&](auto input, auto unfinished) {
    return advance(model(input), unfinished, model.special_tokens(), choose);  // the mistake
  };
  decode(step, all_sequences_finished, model.start({{1}}), some<per_batch<bool>>());
}
#endif

#ifdef OUTPUT_NOT_MOVED_TO_ADVANCE  // must_be_moved ; std::move
void test() {
  const auto model = some<gpt2<cpu>>();
  greedy choose;
  auto step = [&](auto input, auto unfinished) {
    auto output = model(std::move(input));
    return advance(output, unfinished, model.special_tokens(), choose);  // the mistake
  };
  decode(step, all_sequences_finished, model.start({{1}}), some<per_batch<bool>>());
}
#endif

#ifdef OUTPUT_NOT_MOVED  // must_be_moved ; std::move
void test() {
  const auto model = some<gpt2<cpu>>();
  auto step = [&](auto input, auto unfinished) {
    auto output = model(std::move(input));
    auto [next, remaining] = greedy_next_tokens(output.logits, unfinished, model.special_tokens());
    return std::pair{output_to_input(output, prep_next(next)), remaining};  // the mistake
  };
  decode(step, all_sequences_finished, model.start({{1}}), some<per_batch<bool>>());
}
#endif

#ifdef OUTPUT_NOT_MOVED_TO_A_CONTINUATION  // must_be_moved ; std::move
void test() {
  const auto model = some<gpt2<cpu>>();
  const auto output = model(model.start({{1}}));
  use(output_to_input(model, output, some<continuation<cpu>>()).tokens.tokens());  // the mistake
}
#endif

#ifdef BAD_LAMBDA_IN_A_CHAIN  // not_a_processor ; lambda ; takes (context, scores)
void test() {
  const auto model = some<gpt2<cpu>>();
  auto choose = top_k{5} | [](scores<cpu> candidates) { return candidates; } | greedy{};
  auto step = [&](auto input, auto unfinished) {
    return advance(model(std::move(input)), unfinished, model.special_tokens(), choose);  // the mistake
  };
  decode(step, all_sequences_finished, model.start({{1}}), some<per_batch<bool>>());
}
#endif

#ifdef STEP_TAKES_ONE_STATE  // not_a_decoding_step
void test() {
  decode([](int x) { return std::pair{x, x}; }, after_steps{3}, 0, 0);  // the mistake
}
#endif

#ifdef FAMILY_WITHOUT_TYPES  // not_a_family<nameless>
struct nameless {};
void test() {
  register_family<nameless>();  // the mistake
}
#endif
