#include <string>
#include <string_view>
#include <vector>

#include <gradus/grammar.hpp>
#include <gradus/tokenizer.hpp>

#include "fixtures.hpp"

namespace api_0_2::grammars {

using api_0_1::digits, api_0_1::id_list;

TEST_CASE("0.2: grammars") {
  const tokenizer words(digits(), [](std::string_view /*text*/, encode_options /*options*/) { return id_list{}; });
  const token_index index(words.vocabulary(), {9}, words.opening_vocabulary());
  const grammar object = grammar::json_schema(R"({"type": "object"})", {.strict_schema = true});
  const grammar_matcher matcher = grammar_matcher(object, index).following(id_list{});
  CHECK((matcher.mask().empty() && matcher.missing_bytes() == "{"));
  const std::vector<std::string> warnings = grammar::json_schema(R"({"age": "integer"})").warnings();
  CHECK((warnings.size() == 1 && object.warnings().empty()));
}

}  // namespace api_0_2::grammars
