// Inputs that are large enough to take the paths that keep the cost in proportion, or to pass a limit.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

namespace {

/// `form` for each number below `count`, which takes the place of every `@`.
std::string numbered(std::string_view form, std::size_t count, std::string_view separator = ",") {
  std::string result;
  for (std::size_t number = 0; number < count; ++number) {
    if (number > 0) result += separator;
    for (const char c : form) result += c == '@' ? std::to_string(number) : std::string(1, c);
  }
  return result;
}

}  // namespace

TEST_CASE("limits: each of many properties comes once, with its own value") {
  const std::string schema = R"({"additionalProperties": false, "required": ["k7", "k99"], "properties": {"é\"": {},)" +
                             numbered(R"("k@": {"const": @})", 200) + '}';
  check_texts(grammar::json_schema(schema + '}'),
              {'{' + numbered(R"("k@":@)", 200) + '}', R"({"k99":99,"é\"":[],"k7":7})"}, {},
              {R"({"k7":7})", R"({"k7":8)", R"({"k199":199,"k199)", R"({"k200)"});
  check_texts(grammar::json_schema(schema + R"(, "maxProperties": 3})"), {R"({"k1":1,"k99":99,"k7":7})"}, {},
              {R"({"k1":1,"k2)", R"({"k1":1,"k7":7,"k99":99,)"});

  const token_index index = index_with({R"(7":7)", R"(7":8)", R"(7":7,"k7")", R"(7":7,"k8")"});
  grammar_matcher matcher(grammar::json_schema(schema + '}'), index);
  REQUIRE(feed(matcher, R"({"k)"));
  for (const token_id id : {256, 257, 258, 259}) CHECK(matcher.mask().allows(id) == (id == 256 || id == 259));
}

TEST_CASE("limits: a long oneOf of constants or tagged objects still refuses what two branches take") {
  const auto one_of = [](const std::string& branches) {
    return grammar::json_schema("{\"oneOf\": [" + branches + "]}");
  };
  check_texts(one_of(numbered(R"({"const": "c@"}, {"const": @})", 1500) + R"(, {"const": "c1499"}, {"const": 1499.0},
                     {"type": "string", "pattern": "^c1498$|x"})"),
              {"\"c0\"", "\"c1497\"", "1498", "\"x\""}, {}, {"\"c1499\"", "\"c1498\"", "1499"});

  const std::string_view tool = R"({"type": "object", "required": ["id"], "properties": {"id": {"const": "t@"}}})";
  check_texts(one_of(R"({"type": "null"},)" + numbered(tool, 1500) + ',' + numbered(tool, 2)),
              {"null", R"({"id":"t2"})", R"({"id":"t1499"})"}, {}, {R"({"id":"t0)", R"({"id":"t1")", "{}"});
}

TEST_CASE("limits: many patterns can be taken from one set of strings") {
  check_texts(grammar::json_schema(R"({"additionalProperties": false, "patternProperties": {)" +
                                   numbered(R"("^p@_": {"const": @})", 150) + "}}"),
              {R"({"p0_a":0,"p149_":149})"}, {}, {R"({"p150)", R"({"p7_":8)"});
  check_texts(grammar::json_schema(R"({"allOf": [)" + numbered(R"({"not": {"const": "c@"}})", 150) + "]}"),
              {R"("c150")", R"("c")"}, {}, {R"("c0")", R"("c149")"});
}

TEST_CASE("limits: places with one multipleOf share its automaton") {
  // Each of its own would take 200,000 states, of the 4 million that there are.
  check_texts(grammar::json_schema(R"({"prefixItems": [)" +
                                   numbered(R"({"type": "integer", "multipleOf": 100000})", 21) + "]}"),
              {"[0,300000]"}, {}, {"[0,30000]"});
}

TEST_CASE("limits: an id cannot be so long that its copies fill the memory") {
  CHECK_FAILS(grammar::json_schema(R"({"items": {"$ref": "#"}, "$id": ")" + repeated("a", 2049) + "\"}"),
              limit_exceeded, "2048 bytes");
}

TEST_CASE("limits: a long chain of choices keeps all its options") {
  std::string rules = "root ::= r0 \"!\"\nr2000 ::= \"end\"\n";
  for (int i = 0; i < 2000; ++i) rules += detail::concat('r', i, " ::= \"w", i, "\" | r", i + 1, '\n');
  check_texts(grammar::gbnf(rules), {"w0!", "w1000!", "w1999!", "end!"}, {}, {"w2000"});
}

TEST_CASE("limits: #substrs is refused before its automaton is built") {
  CHECK_FAILS(grammar::kbnf("start ::= #substrs'" + repeated("a", (1 << 20) + 1) + "';"), limit_exceeded, "column 19",
              "1 MiB");
}

TEST_CASE("limits: work on classes is counted") {
  check_texts(grammar::regex("[x-zm-pa-cb-no]"), {"a", "h", "p", "x"}, {}, {"q", "w"});
  CHECK_FAILS(grammar::regex("(?i)" + repeated("[一-龥]", 40'000)), limit_exceeded, "ranges of characters");
}

TEST_CASE("limits: counts stay exact where a text can be read as several") {
  check_texts(grammar::regex("([a-z]+ ?){3,50}"), {"abc", repeated("abc ", 50)}, {"a b"}, {repeated("abc ", 50) + 'a'});
  check_texts(grammar::regex("a{2,3}|a{4}|a{6,7}|ba{5}"), {"aa", "aaaa", "aaaaaa", "baaaaa"}, {"a", "aaaaa", "baaaa"},
              {"aaaaaaaa"});
}

TEST_CASE("limits: an ambiguous grammar is refused where its work passes the limit, and the matcher is kept") {
  // After n letters, about 1000 n * n / 2 of these rules go on: half a million at 32.
  const std::string rules = "root ::= \"a\" | root root | " + numbered("root root \"@;\"", 1000, " | ");
  grammar_matcher matcher(grammar::gbnf(rules), byte_index());
  REQUIRE(is_accepted(matcher.accept_bytes(repeated("a", 10))));
  CHECK_FAILS(matcher.accept_bytes(repeated("a", 100)), limit_exceeded, "too ambiguous");
  CHECK(matcher.steps() == 1);
  CHECK(feed(matcher, "a999;"));
  CHECK(matcher.is_complete());
}

TEST_CASE("limits: UTF-16 is named in every language") {
  for (const auto compile : {grammar::kbnf, grammar::gbnf, grammar::regex, grammar::json_schema}) {
    for (const char* start : {"\xFF\xFE{\0", "\xFE\xFF\0{", "{\0}\0", "\0{\0}"}) {
      CHECK_FAILS(compile(std::string_view(start, 4), {}), bad_format, "UTF-16");
    }
  }
}

TEST_CASE("limits: independent conditions on an object do not multiply") {
  const auto object = [](const std::string& keywords) {
    return grammar::json_schema(R"({"type": "object",)" + keywords + '}');
  };
  const std::string_view branch = R"({"required": ["a@", "b@"], "properties": {"a@": {"type": "null"}}})";
  check_texts(object("\"oneOf\": [" + numbered(branch, 12) + ']'),
              {R"({"a11":null,"b11":1})", R"({"a0":null,"b0":1,"b5":1,"a5":1,"a7":null})"}, {},
              {R"({"a3":null})", R"({"a3":null,"b3":1,"a11":null,"b11")", R"({"a3":null,"b3":1,"b11":1,"a11":n)"});
  for (const std::string& conditions :
       {R"("dependentRequired": {)" + numbered(R"("a@": ["b@"])", 40) + '}',
        R"("dependentSchemas": {)" + numbered(R"("a@": {"required": ["b@"]})", 40) + '}',
        R"("allOf": [)" + numbered(R"({"if": {"required": ["a@"]}, "then": {"required": ["b@"]}})", 40) + ']'}) {
    check_texts(object(conditions), {"{}", R"({"a39":1,"b0":1,"b39":1})"}, {}, {R"({"a39":1})", R"({"a0":1,"b1":1})"});
  }
}

TEST_CASE("limits: a rule that joins its own texts is read in linear time") {
  const std::string rules = "root ::= text\nword ::= [a-z]+\ntext ::= word | text \" \" text | text word";
  const std::string words = repeated("many a word ", 500) + "more";
  check_texts(grammar::gbnf(rules), {words}, {"a "}, {" ", "a  "});
  check_texts(grammar::gbnf(rules + R"x( | "(" text ")" | "-" text)x"), {"-(" + words + ") --(a)b"}, {"(a", "a -"},
              {"a(", "(a)-", "()"});
}

TEST_CASE("limits: one mask of an ambiguous grammar is refused before it takes long") {
  std::vector<std::string> words;
  for (std::size_t number = 0; number < 1U << 13U; ++number) {
    std::string& word = words.emplace_back();
    for (unsigned bit = 0; bit < 13; ++bit) word += (number >> bit & 1U) != 0 ? 'a' : 'b';
  }
  grammar_matcher matcher(grammar::gbnf("root ::= [ab] | pair | \"a\" root \"b\"\npair ::= root root"),
                          index_with(words));
  REQUIRE(is_accepted(matcher.accept_bytes(repeated("ab", 40))));
  CHECK_FAILS(matcher.mask(), limit_exceeded, "too ambiguous", "one mask");
  CHECK(is_accepted(matcher.accept('a')));
}

TEST_CASE("limits: counts of items beyond the reach of a token stay exact") {
  const std::string items = '[' + repeated("[1],", 4999);
  check_texts(
      grammar::json_schema(R"({"type": "array", "items": {"maxItems": 1}, "minItems": 5000, "maxItems": 5001})"),
      {items + "[1]]", items + "1,1]"}, {}, {items + "1,1,", items.substr(0, items.size() - 1) + ']'});
}
