#include "fixtures.hpp"

TEMPLATE_TEST_CASE("penalties", "", cpu, emulated) {
  const row values{1, 1, 1, 2, -2};
  const auto context = history<TestType>({3, 0}, {3, 4, 4});
  CHECK(processed(repetition_penalty{2}, values, context) == row{0.5, 1, 1, 1, -4});
  CHECK(processed(encoder_repetition_penalty{2}, values, context) == row{2, 1, 1, 4, -2});
  CHECK(processed(frequency_penalty{0.5}, values, context) == row{1, 1, 1, 1.5, -3});
  CHECK(processed(presence_penalty{0.5}, values, context) == row{1, 1, 1, 1.5, -2.5});
}

TEMPLATE_TEST_CASE("padding is never penalised", "", cpu, emulated) {
  const sequences<TestType> ragged{{1, 2, 2}, {1}};
  CHECK(host(repetition_penalty{2}(ragged, ones<score_matrix<TestType>>({2, 3})).dense()) ==
        row{1, 0.5, 0.5, 1, 0.5, 1});
}

TEMPLATE_TEST_CASE("bans", "", cpu, emulated) {
  const auto kept = [](auto step, const ids& prompt, const ids& generated = {}) {
    return survivors(processed(step, row(5), history<TestType>(prompt, generated)));
  };
  CHECK(kept(no_repeat_ngram{2}, {1, 2, 1}, {3, 1}) == ids{0, 1, 4});
  CHECK(kept(no_repeat_ngram{1}, {1, 2}) == ids{0, 3, 4});
  CHECK(kept(no_repeat_ngram{0}, {1, 2}).size() == 5);
  CHECK(kept(no_repeat_ngram{9}, {1, 1}).size() == 5);
  CHECK(kept(encoder_no_repeat_ngram{2}, {1, 2, 1}, {3, 1}) == ids{0, 1, 3, 4});
  CHECK(kept(min_length{3, {0, 4}}, {1}, {1}) == ids{1, 2, 3});
  CHECK(kept(min_length{3, {0, 4}}, {1, 1}, {1}).size() == 5);
  CHECK(kept(min_new_tokens{2, {0}}, {1, 1, 1}, {1}) == ids{1, 2, 3, 4});
  CHECK(kept(bad_words({{0}, {2, 3}, {1, 4}}), {1, 2}) == ids{1, 2, 4});
  CHECK(kept(suppress_tokens{{1, 3}}, {0}) == ids{0, 2, 4});
  CHECK(kept(begin_suppress_tokens{{1}}, {0, 0}).size() == 4);
  CHECK(kept(begin_suppress_tokens{{1}}, {0, 0}, {0}).size() == 5);
  CHECK(kept(forced_bos{3}, {0}) == ids{3});
  CHECK(kept(forced_bos{3}, {0, 0}).size() == 5);
  CHECK(kept(forced_eos{{2}, {1}}, {0, 0}, {0}) == ids{1});
  CHECK(kept(allowed_tokens([](sequence_view each) { return ids{each.tokens.back(), 4}; }), {2}) == ids{2, 4});
  CHECK(processed(sequence_bias({{{1}, 2}, {{2, 1}, 0.5}, {{0, 0}, 9}}), row(3), history<TestType>({0, 2})) ==
        row{0, 2.5, 0});

  CHECK_FAILS(kept(suppress_tokens{{5}}, {0}), out_of_range, "suppress_tokens", "5");
  CHECK_FAILS(kept(allowed_tokens([](sequence_view) { return ids{}; }), {0}), invalid_scores, "no token is allowed");
}

TEMPLATE_TEST_CASE("a lambda goes anywhere in a chain, and leaves the logits as they were", "", cpu, emulated) {
  const auto negate = [](const auto&, auto candidates) { return -candidates.dense(); };
  const auto shift = per_row([](sequence_view each, std::span<float> values) { values[each.tokens.back()] += 10; });
  const auto worst = [](const auto&, auto candidates) { return argmax<axis::vocab>(-candidates.dense()); };
  const auto context = history<TestType>({1});
  const auto logits = one_row<TestType>({1, 2, 3});
  CHECK(host((negate | temperature{0.5} | shift | negate)(context, logits).dense()) == row{2, -6, 6});
  CHECK(host((shift | negate | worst)(context, logits)) == ids{1});
  CHECK(host(logits) == row{1, 2, 3});

  const auto shrink = [](const auto&, auto candidates) { return slice<axis::vocab>(candidates.dense(), {1}); };
  CHECK_FAILS((shrink | greedy{})(context, logits), shape_mismatch, "[1, 3]", "[1, 2]");
}

TEST_CASE("chains pass events on to steps with state, erased or not") {
  struct listener {
    std::string* heard;
    void start(const sequences<cpu>&) const { *heard += 's'; }
    void accept(const sequences<cpu>&) const { *heard += 'a'; }
    void reorder(std::span<const index_t>) const { *heard += 'r'; }
    void truncate(std::span<const index_t>) const { *heard += 't'; }
    scores<cpu> operator()(const sequences<cpu>&, scores<cpu> candidates) const { return candidates; }
  };
  std::string heard;
  auto steps = listener{&heard} | any_processor<cpu>(top_k{1} | listener{&heard}) | greedy{};
  steps.start(history({0}));
  steps.accept(history({0}));
  steps.reorder({});
  steps.truncate({});
  CHECK(heard == "ssaarrtt");
}
