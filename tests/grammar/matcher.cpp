#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

namespace {

constexpr float masked = -std::numeric_limits<float>::infinity();
using ids = std::vector<token_id>;

/// Id 2 is unused, 4 repeats 0, 5 is special and 6 ends the text.
token_index small_index() { return token_index(vocabulary({"a", "b", "", "ab", "a", "b", "ab"}, ids{5}), {6}); }

}  // namespace

TEST_CASE("matcher: an error leaves the state as it was") {
  grammar_matcher matcher(grammar::regex("ab?"), small_index());
  CHECK(matcher.mask().allowed_ids() == ids{0, 3, 4});
  CHECK(matcher.mask().disallowed_ids() == ids{1, 2, 5, 6});
  for (const token_id token : {-1, 2, 7}) CHECK(matcher.accept(token) == match_status::unknown_token);
  for (const token_id token : {1, 5, 6}) CHECK(matcher.accept(token) == match_status::rejected);
  CHECK(matcher.accept_bytes("abb") == match_status::rejected);
  CHECK(matcher.steps() == 0);

  CHECK(matcher.accept(4) == match_status::ongoing);
  CHECK(matcher.is_complete());
  CHECK(matcher.mask().allowed_ids() == ids{1, 6});
  CHECK(matcher.accept(6) == match_status::finished);
  CHECK(matcher.is_finished());
  CHECK(matcher.mask().allowed_ids().empty());
  CHECK(matcher.accept(1) == match_status::already_finished);
  CHECK(to_string(matcher.accept_bytes("b")) == "already_finished");
}

TEST_CASE("matcher: either ending can be chosen") {
  grammar_matcher eager(grammar::regex("a*", {.ending = grammar_ending::eager}), small_index());
  CHECK_FALSE(eager.is_complete());
  CHECK(eager.mask().allowed_ids() == ids{0, 4});
  CHECK(eager.accept(0) == match_status::finished);

  const grammar patient = grammar::kbnf("start ::= 'a'*;", {.ending = grammar_ending::end_token});
  CHECK(patient.ending() == grammar_ending::end_token);
  CHECK(grammar_matcher(patient, small_index()).mask().allowed_ids() == ids{0, 4, 6});

  grammar_matcher endless(grammar::regex("ab?"), token_index(small_index().vocabulary()));
  CHECK(endless.accept(0) == match_status::ongoing);
  CHECK(endless.accept(1) == match_status::finished);
}

TEST_CASE("matcher: logits") {
  grammar_matcher matcher(grammar::kbnf("start ::= 'abb';"), small_index());
  std::vector<float> logits(9, 1);
  matcher.mask_logits(logits);
  CHECK(logits == std::vector<float>{1, masked, masked, 1, 1, masked, masked, masked, masked});

  std::vector<float> too_few(6);
  CHECK_FAILS(matcher.mask_logits(too_few), shape_mismatch, "6 logits", "7 tokens");
  CHECK_FAILS(matcher.update_logits(0, too_few), shape_mismatch, "6 logits");
  CHECK(matcher.steps() == 0);

  logits.assign(7, 2);
  CHECK(matcher.update_logits(1, logits) == match_status::rejected);
  CHECK(logits == std::vector<float>(7, 2));
  CHECK(matcher.update_logits(3, logits) == match_status::ongoing);
  CHECK(logits == std::vector<float>{masked, 2, masked, masked, masked, masked, masked});
  logits.assign(7, 3);
  CHECK(matcher.update_logits(1, logits) == match_status::finished);
  CHECK(logits == std::vector<float>(7, 3));
}

TEST_CASE("matcher: a mask says the same in every form") {
  std::vector<std::string> numbers(40'000);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i) + (i % 1000 == 0 ? "\n" : "");
  const token_index index = index_with(numbers);
  for (const char* pattern : {"3999.", "[0-8]+", ".*\n"}) {
    const token_mask mask = grammar_matcher(grammar::regex(pattern), index).mask();
    std::vector<float> logits(70'000);
    mask.apply(logits);
    std::vector<std::uint32_t> words(logits.size() / 32 + 1, ~0U);
    mask.write(words);
    ids by_logits;
    ids by_words;
    ids by_asking;
    for (std::size_t id = 0; id < logits.size(); ++id) {
      if (logits[id] == 0) by_logits.push_back(static_cast<token_id>(id));
      if ((words[id / 32] >> id % 32 & 1U) != 0) by_words.push_back(static_cast<token_id>(id));
      if (mask.allows(static_cast<token_id>(id))) by_asking.push_back(static_cast<token_id>(id));
    }
    CHECK(by_logits.size() > 10);
    CHECK((by_logits == mask.allowed_ids() && by_words == by_logits && by_asking == by_logits));
    CHECK_FAILS(mask.write(std::span(words).first(mask.word_count() - 1)), shape_mismatch, "words");
  }
}

TEST_CASE("matcher: forks, rollback and reset") {
  grammar_matcher matcher(grammar::gbnf(R"(root ::= "a" root "b" | "")"), small_index());
  const std::uint64_t first = matcher.mask().id();
  REQUIRE(is_accepted(matcher.accept_bytes("aa")));
  grammar_matcher fork = matcher;
  for (const token_id token : {1, 1, 6}) REQUIRE(is_accepted(fork.accept(token)));
  CHECK(matcher.mask().allowed_ids() == ids{0, 1, 3, 4});

  fork.rollback(2);
  CHECK(fork.mask().allowed_ids() == ids{1});
  CHECK_FAILS(fork.rollback(3), out_of_range, "3 steps of 2");
  fork.rollback(1);
  CHECK(fork.mask().id() == matcher.mask().id());
  CHECK(fork.mask().id() != first);
  matcher.reset();
  CHECK(matcher.mask().id() == first);
}

TEST_CASE("matcher: a long text comes back to masks that it has") {
  const auto masks_along = [](const grammar& language, const std::string& text) {
    grammar_matcher matcher(language, index_with({"xxxx", "1,"}));
    std::vector<std::uint64_t> seen;
    for (const char c : text) {
      seen.push_back(matcher.mask().id());
      if (!is_accepted(matcher.accept(c))) FAIL("rejected after " << matcher.steps());
    }
    std::sort(seen.begin(), seen.end());
    return std::unique(seen.begin(), seen.end()) - seen.begin();
  };
  CHECK(masks_along(grammar::json_schema("{}"), '[' + repeated(R"({"k": [1, "x"]}, )", 6000)) < 30);
  CHECK(masks_along(grammar::json_schema(R"({"maxLength": 100000})"), '"' + std::string(100'000, 'x')) < 30);
  CHECK(masks_along(grammar::json_schema(R"({"pattern": "^x+$", "maxLength": 9000})"), '"' + std::string(9000, 'x')) <
        30);
  CHECK(masks_along(grammar::kbnf("start ::= '1' rest; rest ::= ',' start | '.';"), repeated("1,", 5000)) < 30);
}

TEST_CASE("matcher: nesting needs no stack") {
  grammar_matcher matcher(grammar::json_schema("{}"), byte_index());
  CHECK(is_accepted(matcher.accept_bytes(std::string(30'000, '[') + std::string(30'000, ']'))));
  CHECK(matcher.is_complete());
}

TEST_CASE("matcher: copies work on different threads") {
  const grammar language = grammar::json_schema(R"({"items": {"type": "string", "maxLength": 20}, "maxItems": 40})");
  const auto masks_along = [](grammar_matcher matcher, std::size_t length) {
    std::vector<ids> masks;
    for (const char c : '[' + repeated('"' + std::string(length, 'x') + "\",", 45)) {
      masks.push_back(matcher.mask().allowed_ids());
      if (!is_accepted(matcher.accept(c))) break;
    }
    return masks;
  };
  const grammar_matcher shared(language, byte_index());
  std::vector<std::vector<ids>> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      threads.emplace_back([&, i] { results[i] = masks_along(shared, 5 * i); });
  }
  for (std::size_t i = 0; i < results.size(); ++i) CHECK((results[i] == masks_along({language, byte_index()}, 5 * i)));
}

TEST_CASE("token_index: bad input") {
  CHECK_FAILS(token_index(vocabulary({"a"}), {1}), out_of_range, "end token 1");
  CHECK_FAILS(token_index(vocabulary({std::string(5000, 'a')})), limit_exceeded, "token 0");
  CHECK(grammar_matcher(grammar::regex(".*"), token_index(vocabulary())).mask().allowed_ids().empty());
}

TEST_CASE("matcher: the token that opens a text is read as the opening vocabulary has it") {
  using id_list = std::vector<token_id>;
  const id_list special{4, 5};
  const token_index index(vocabulary({" ", " a", "a", " b", "<s>", "</s>"}, special), {5},
                          vocabulary({"", "a", "a", "b", "<s>", "</s>"}, special));
  const grammar_matcher plain(grammar::regex("a a| b"), index);
  CHECK(plain.mask().allowed_ids() == id_list{0, 2, 3});
  CHECK(plain.following(id_list{4, 2}).mask().allowed_ids() == id_list{0, 2, 3});

  grammar_matcher opening = plain.following(id_list{4});
  CHECK(opening.mask().allowed_ids() == id_list{0, 1, 2});
  CHECK(opening.accept(3) == match_status::rejected);
  CHECK((is_accepted(opening.accept(1)) && is_accepted(opening.accept(1)) && opening.is_complete()));
  opening.rollback(2);
  CHECK((is_accepted(opening.accept(0)) && is_accepted(opening.accept(3)) && opening.is_complete()));
  CHECK_FAILS(token_index(index.vocabulary(), {5}, vocabulary({"a"})), invalid_argument, "1 opening tokens for 6");
}

TEST_CASE("matcher: it names the bytes without which no text can be written") {
  const token_index index(vocabulary({"[", "]", " ", "\"a", "\"", "1", ",", ":", "}"}));
  const auto missing = [&](const grammar& language) { return grammar_matcher(language, index).missing_bytes(); };
  CHECK(missing(grammar::json_schema(R"({"type": "object"})")) == "{");
  CHECK(missing(grammar::json_schema(R"({"type": "array", "minItems": 1, "items": {"type": "object"}})")) == "{");
  CHECK(missing(grammar::gbnf(R"(root ::= "[" root "]" | [a ]* "<" [0-9] ">")")) == "<>");
  CHECK(missing(grammar::json_schema(R"({"type": "array", "items": {"type": "object"}})")).empty());
  CHECK(missing(grammar::json_schema(R"({"type": ["object", "string"], "minLength": 30})")).empty());
  CHECK(missing(grammar::regex("[0-9]{3}|x")).empty());
}
