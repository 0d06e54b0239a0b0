// Masks against two oracles: the listed texts of a random grammar, and trying every token in turn.

#include <array>
#include <cstddef>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

namespace {

constexpr std::size_t listed_length = 6;
using text_set = std::set<std::string>;

/// A language as its short texts, and the short starts of all its texts.
struct listing {
  text_set whole;
  text_set starts;

  void add(const listing& other) {
    whole.insert(other.whole.begin(), other.whole.end());
    starts.insert(other.starts.begin(), other.starts.end());
  }

  [[nodiscard]] listing then(const listing& next) const {
    if (next.starts.empty()) return {};
    listing result{{}, starts};
    for (const std::string& head : whole) {
      for (const std::string& tail : next.starts) {
        if (head.size() + tail.size() > listed_length) continue;
        result.starts.insert(head + tail);
        if (next.whole.contains(tail)) result.whole.insert(head + tail);
      }
    }
    return result;
  }

  friend bool operator==(const listing&, const listing&) = default;
};

/// Rules over two letters: `a` is a plain character and `\t` is not, so both tries are walked.
class random_grammar {
 public:
  explicit random_grammar(unsigned seed) : random_(seed) {
    for (node& body : bodies_) body = make(3);
  }

  /// Valid as GBNF, and with `;` as KBNF.
  [[nodiscard]] std::string text(const std::string& terminator) const {
    std::string result;
    for (std::size_t i = 0; i < rules; ++i)
      result += 'r' + std::to_string(i) + " ::= " + write(bodies_.at(i)) + terminator;
    return result;
  }

  [[nodiscard]] listing list() const {
    for (std::array<listing, rules> known;;) {
      const auto before = known;
      for (std::size_t i = 0; i < rules; ++i) known.at(i) = list(bodies_.at(i), known);
      if (known == before) return known[0];
    }
  }

 private:
  static constexpr std::size_t rules = 3;

  /// The kinds are a quote, `r` for a rule, a space for a sequence, and the operators.
  struct node {
    char kind = '"';
    std::string letters = {};
    std::size_t rule = 0;
    std::vector<node> parts = {};
  };

  node make(int depth) {
    const std::string kinds = depth == 0 ? "\"\"r" : "\"r    |||*+?";
    node result{.kind = kinds[random_() % kinds.size()], .rule = random_() % rules};
    for (auto count = (random_() % 6 + 1) / 2; count > 0; --count) result.letters += random_() % 2 == 0 ? 'a' : '\t';
    if (result.kind != '"' && result.kind != 'r') result.parts = {make(depth - 1), make(depth - 1)};
    return result;
  }

  static std::string write(const node& at) {
    if (at.kind == '"') return '"' + at.letters + '"';
    if (at.kind == 'r') return 'r' + std::to_string(at.rule);
    if (at.kind == ' ' || at.kind == '|') return '(' + write(at.parts[0]) + at.kind + write(at.parts[1]) + ')';
    return '(' + write(at.parts[0]) + ')' + at.kind;
  }

  static listing list(const node& at, const std::array<listing, rules>& known) {
    if (at.kind == 'r') return known.at(at.rule);
    listing result{{""}, {""}};
    if (at.kind == '"') {
      for (const char letter : at.letters) result = result.then({{{letter}}, {"", {letter}}});
      return result;
    }
    listing first = list(at.parts[0], known);
    if (at.kind == ' ') return first.then(list(at.parts[1], known));
    if (at.kind == '|' || at.kind == '?') {
      first.add(at.kind == '|' ? list(at.parts[1], known) : result);
      return first;
    }
    for (listing before; before != result;) result.add((before = result).then(first));
    return at.kind == '*' ? result : first.then(result);
  }

  std::mt19937 random_;
  std::array<node, rules> bodies_;
};

/// Checks the mask after `text`, and after every longer text that the listing can still speak for.
void check_against(const listing& language, const grammar_matcher& matcher, const std::string& text) {
  const vocabulary& tokens = matcher.index().vocabulary();
  const token_id end = matcher.index().end_tokens()[0];
  std::vector<token_id> expected;
  for (token_id id = 0; id < end; ++id) {
    if (language.starts.contains(text + std::string(tokens[id]))) expected.push_back(id);
  }
  if (language.whole.contains(text)) expected.push_back(end);
  CAPTURE(text);
  REQUIRE(matcher.mask().allowed_ids() == expected);
  for (const token_id letter : {0, 1}) {
    grammar_matcher fork = matcher;
    if (text.size() + 3 < listed_length && is_accepted(fork.accept(letter))) {
      check_against(language, fork, text + std::string(tokens[letter]));
    }
  }
}

/// Tokens glued from pieces of JSON, so that many run over the ends of keys, values and characters.
token_index glued_index() {
  const std::vector<std::string> pieces{"\"", "\"", "\",\"", "\":",  ":", ",",   " ",    "\n",  "{",
                                        "}",  "[",  "]",     "a",    "b", "ab",  "aaaa", "1",   "0",
                                        ".5", "-",  "\xC3",  "\xA9", "é", "\\n", "\\",   "null"};
  std::mt19937 random(1);
  std::vector<std::string> tokens(700);
  for (std::string& token : tokens) {
    for (auto count = 2 + random() % 4; count > 0; --count) token += pieces[random() % pieces.size()];
  }
  tokens.insert(tokens.end(), {R"(a","a")", R"(a","b")", R"(":1,"a":)", "1,1,", "1,2]", R"(aaaaa")", R"(aaaaaa")"});
  return index_with(tokens);
}

}  // namespace

TEST_CASE("masks equal the listed texts of random grammars") {
  std::vector<std::string> pieces{"a", "\t"};
  for (std::size_t i = 0; i < 6; ++i) pieces.insert(pieces.end(), {pieces[i] + 'a', pieces[i] + '\t'});
  pieces.emplace_back();
  const token_index index(vocabulary(pieces), {14});
  const grammar_options options{.ending = grammar_ending::end_token, .start_symbol = "r0"};
  for (unsigned seed = 0; seed < 600; ++seed) {
    const random_grammar rules(seed);
    const std::string text = rules.text(seed % 2 == 0 ? ";" : "\n");
    const auto compile = seed % 2 == 0 ? grammar::kbnf : grammar::gbnf;
    CAPTURE(seed, text);
    if (const listing language = rules.list(); language.starts.empty()) {
      CHECK_FAILS(compile(text, options), invalid_argument, "no text");
    } else {
      check_against(language, {compile(text, options), index}, "");
    }
  }
}

TEST_CASE("masks equal the tokens that are accepted one by one") {
  const token_index index = glued_index();
  std::vector<grammar> grammars{
      grammar::regex(R"(.{3,40}"[^"]{0,9}"(a{30}|[ab]{2,50}))"),
      grammar::kbnf(R"(start ::= #".*" '\n' #ex"ab" #e"[^,]*," #substrs"aaaaab" start? '}';)"),
      grammar::gbnf(R"(root ::= ("[" root "]" | [^\[\]]+)*)"),
  };
  for (const char* schema : {
           "{}",
           R"({"type": "array", "items": {"type": "string", "minLength": 2, "maxLength": 5}})",
           R"({"type": "array", "items": {"type": "string", "minLength": 25, "maxLength": 45}})",
           R"({"type": "array", "items": {"type": "string", "pattern": "^a.*b1$", "maxLength": 36}})",
           R"({"type": "array", "items": {"type": "string", "pattern": "^[^,]*,[a-z ]+$", "minLength": 6}})",
           R"({"type": "array", "uniqueItems": true, "items": {"enum": ["a", "b", "ab", 1, 2, 10]}})",
           R"({"type": "array", "uniqueItems": true, "minItems": 4, "items": {"type": "string"}})",
           R"({"type": "array", "uniqueItems": true, "items": {"type": ["integer", "null"]}})",
           R"({"type": "array", "maxItems": 9000, "items": {"type": "array", "minItems": 2, "maxItems": 3}})",
           R"({"type": "object", "minProperties": 4})",
           R"({"type": "object", "minProperties": 3, "propertyNames": {"pattern": "^[ab]{1,2}$"}})",
           R"({"type": "object", "properties": {"a": {"$ref": "#"}, "ab": {"maximum": 10}}, "required": ["ab"]})",
           R"({"type": "object", "not": {"additionalProperties": {"type": "string"}}})",
       }) {
    grammars.push_back(grammar::json_schema(schema, {.max_whitespace = 2}));
  }

  std::mt19937 random(2);
  for (std::size_t i = 0; i < grammars.size(); ++i) {
    grammar_matcher matcher(grammars[i], index);
    for (int step = 0; step < 120; ++step) {
      std::vector<token_id> accepted;
      for (token_id id = 0; std::cmp_less(id, index.vocabulary().size()); ++id) {
        if (is_accepted(grammar_matcher(matcher).accept(id))) accepted.push_back(id);
      }
      CAPTURE(i, step);
      REQUIRE(matcher.mask().allowed_ids() == accepted);
      REQUIRE_FALSE(accepted.empty());
      if (matcher.accept(accepted[random() % accepted.size()]) == match_status::finished || step % 40 == 39)
        matcher.reset();
    }
  }
}

TEST_CASE("masks of an ambiguous grammar are exact too") {
  std::vector<std::string> words{"a", "b", " "};
  for (std::size_t i = 0; words.size() < 1000; ++i)
    words.insert(words.end(), {words[i] + 'a', words[i] + 'b', words[i] + ' '});
  const token_index index = index_with(words);
  grammar_matcher matcher(grammar::gbnf("root ::= word | pair | root word\npair ::= root \" \" root\nword ::= [ab]+"),
                          index);
  REQUIRE(is_accepted(matcher.accept_bytes(repeated("ab ", 12))));
  std::vector<token_id> expected{'a', 'b'};
  for (std::size_t i = 0; i < words.size(); ++i) {
    if ((' ' + words[i]).find("  ") == std::string::npos) expected.push_back(static_cast<token_id>(256 + i));
  }
  CHECK(matcher.mask().allowed_ids() == expected);
}
