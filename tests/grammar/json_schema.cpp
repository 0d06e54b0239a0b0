#include <string>
#include <string_view>
#include <vector>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

namespace {

void check_schema(std::string_view schema, texts valid, texts invalid, const grammar_options& options = {}) {
  CAPTURE(schema);
  const grammar language = grammar::json_schema(schema, options);
  check_texts(language, valid, {}, {});
  for (const std::string_view text : invalid) {
    CAPTURE(text);
    grammar_matcher matcher(language, byte_index());
    CHECK_FALSE((feed(matcher, text) && matcher.is_complete()));
  }
}

void check_strict(std::string_view schema, texts valid, texts only_loosely_valid) {
  check_schema(schema, valid, only_loosely_valid, {.strict_schema = true});
  check_schema(schema, only_loosely_valid, {});
}

void check_format(const std::string& name, texts valid, texts invalid) {
  const std::string schema = R"({"format": ")" + name + "\"}";
  for (const std::string_view text : valid) check_schema(schema, {'"' + std::string(text) + '"'}, {});
  for (const std::string_view text : invalid) check_schema(schema, {}, {'"' + std::string(text) + '"'});
}

}  // namespace

TEST_CASE("JSON Schema: the output is strict JSON") {
  check_texts(grammar::json_schema("true"), {"-0.5E+07", R"({"a": [null, {}], "": "\u00E9\ud83d\ude00\/é"})"},
              {"1.", "[1,"},
              {"01", "+", "N", "[1,]", "{a", "'", "\"\t", "\"\n", "\"\xFF", R"("\x)", R"("\ud83d")", R"("\udc)", "1 "});
}

TEST_CASE("JSON Schema: whitespace is bounded") {
  check_texts(grammar::json_schema("{}"), {"[\n" + std::string(31, ' ') + "1\r\n\t]"}, {},
              {'[' + std::string(33, ' ')});
  check_texts(grammar::json_schema("{}", {.max_whitespace = 1}), {R"( { "a" : [ ] , "b":1 })"}, {}, {"[  ", "[1,  "});
  check_texts(grammar::json_schema("{}", {.max_whitespace = 0}), {R"({"a":[1,2]})"}, {}, {" ", R"({"a": )"});
}

TEST_CASE("JSON Schema: keys come in any order, and nothing is begun that cannot be finished") {
  const grammar object = grammar::json_schema(R"({"properties": {"a": {"type": "integer"}, "b": true, "c": false},
                                                  "required": ["b"], "maxProperties": 2})");
  check_texts(object, {R"({"a":1,"b":2})", R"({"b":2,"a":1})", R"({"cc":0,"b":2})"}, {},
              {"{}", R"({"c")", R"({"a":1,"x)", R"({"b":1,"b")", R"({"a":1,"b":2,)", R"({"a":")", R"({"\u006)"});
  check_texts(
      grammar::json_schema(R"({"properties": {"self": {"$ref": "#/$defs/endless"}}, "additionalProperties": false,
      "$defs": {"endless": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/endless"}}}})"),
      {"{}"}, {}, {"{\""});
  check_texts(grammar::json_schema(R"({"pattern": "^(ab)+c$", "minLength": 4, "maxLength": 6})"), {R"("ababc")"}, {},
              {R"("abc)", R"("ababa)"});
  check_texts(grammar::json_schema(R"({"uniqueItems": true, "items": {"enum": ["x", "y"]}})"), {R"(["y","x"])"}, {},
              {R"(["x","x)", R"(["x","y",)"});
}

TEST_CASE("JSON Schema: lengths count characters") {
  check_schema(R"({"minLength": 2, "maxLength": 2})", {R"("é😀")", R"("\n\ud83d\ude00")"}, {R"("é")", R"("\n\n\n")"});
  check_schema(R"({"pattern": "\n", "maxLength": 2})", {R"("\u0001\n")"}, {R"("\\n")", R"("ab\n")"});
}

TEST_CASE("JSON Schema: numbers") {
  check_schema(R"({"type": "integer", "minimum": -12, "exclusiveMaximum": 1050})", {"-12", "0", "999", "1049"},
               {"-13", "1050", "10000", "1.5"});
  check_schema(R"({"minimum": 0.05, "maximum": 120.5})", {"0.05", "120.50", "5e-02", "1.205E2", "7"},
               {"0.0499", "120.51", "4.9e-2", "1.3e2", "-1"});
  check_schema(R"({"minimum": 0, "exclusiveMinimum": true, "exclusiveMaximum": 1})", {"1e-300", "0.999999"},
               {"0", "0.0", "1.0", "1e-999", "0.99999999999999999999"});
  check_schema(R"({"type": "integer", "minimum": -9223372036854775808, "maximum": 18446744073709551615})",
               {"-9223372036854775808", "18446744073709551615"}, {"-9223372036854775809", "18446744073709551616"});
  check_schema(R"({"multipleOf": 0.25})", {"-3", "0.75", "1.500"}, {"0.1", "0.251"});
  check_schema(R"({"enum": [2, 0.5, 1e30]})", {"2", "2.0", "0.5", "1e+30"}, {"20", "0.55"});
}

TEST_CASE("JSON Schema: formats") {
  check_format("date", {"2024-02-29", "2000-02-29", "1999-12-31"},
               {"2023-02-29", "1900-02-29", "2024-04-31", "2024-1-01"});
  check_format("time", {"23:59:59Z", "08:30:06.25-05:00"}, {"24:00:00Z", "08:30:06"});
  check_format("date-time", {"2024-05-01T12:00:00+02:00"}, {"2024-05-01 12:00:00Z", "2024-05-01"});
  check_format("duration", {"P1Y2M", "PT5S", "P2W", "P1DT12H"}, {"P", "PT", "P1S", "P1Y2W"});
  check_format("email", {"a.b+c@example.org", R"(\"a b\"@x)", "a@[10.0.0.1]"}, {"a", ".a@x", "a..b@x", "a@-x"});
  check_format("hostname", {"a-1.example", std::string(63, 'a')},
               {"-a", "a..b", "a_b", std::string(64, 'a'), repeated("abcdefghi.", 25) + "abcd"});
  check_format("ipv4", {"0.10.199.255"}, {"256.0.0.1", "01.0.0.1", "1.2.3"});
  check_format("ipv6", {"::", "1::8", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::", "::2:3:4:5:6:7:8", "::ffff:1.2.3.4"},
               {"1::2::3", "1:2:3:4:5:6:7", "1::3:4:5:6:7:8:9", "12345::", ":1"});
  check_format("uuid", {"123e4567-E89B-12d3-a456-426614174000"}, {"123e4567e89b12d3a456426614174000"});
  check_format("uri", {"https://u:p@example.org:80/a%20b?q=/#f", "urn:x:y", "ftp://[::1]/", "file:///a"},
               {"/relative", "http://a b", "http://x/%2", "http://é"});
  check_format("iri", {"http://é.example/ü"}, {"é"});
  check_format("uri-reference", {"", "../a:b", "//host", "#f", "a:b"}, {"1:b", "a b"});
  check_format("uri-template", {"/a/{b}{?c,d*}{e:3}"}, {"{a", "{}"});
  check_format("json-pointer", {"", "/a~1b/"}, {"a", "/~2"});
  check_format("relative-json-pointer", {"0#", "12/a"}, {"01", "/a"});
  check_format("made-up", {"anything"}, {});
}

TEST_CASE("JSON Schema: references") {
  check_schema(R"({"type": "array", "items": {"$ref": "#"}})", {"[[],[[]]]"}, {"[[1]]"});
  check_schema(R"({"$ref": "#/$defs/a~1b%25", "maximum": 3, "$defs": {"a/b%": {"type": "integer"}}})", {"3"},
               {"4", "null"});
  check_schema(R"({"$id": "https://example.org/a/root", "prefixItems": [{"$ref": "../b/inner"}, {"$ref": "#mark"}],
                   "$defs": {"x": {"$anchor": "mark", "const": 1},
                             "y": {"$id": "/b/inner", "$ref": "#/$defs/x", "$defs": {"x": {"const": 2}}}}})",
               {"[2,1]"}, {"[1]", "[2,2]"});
}

TEST_CASE("JSON Schema: alternatives that stay open do not multiply with depth") {
  check_schema(R"({"anyOf": [{"type": "array", "items": {"$ref": "#"}, "maxItems": 2},
                             {"type": "array", "items": {"$ref": "#"}, "minItems": 4}]})",
               {std::string(200, '[') + std::string(200, ']')}, {"[[],[],[]]"});
}

TEST_CASE("JSON Schema: logic") {
  check_schema(R"({"oneOf": [{"maximum": 5}, {"type": "integer"}]})", {"4.5", "1.5e-05", "6", "null"},
               {"4", "4.0", "6.5"});
  check_schema(R"({"oneOf": [{"properties": {"a": true}, "additionalProperties": false}, {"required": ["a"]}]})",
               {"{}", R"({"a":1,"b":1})"}, {R"({"a":1})", R"({"b":1})"});
  check_schema(R"({"dependencies": {"a": ["b"], "c": {"maxProperties": 1}}})", {R"({"b":1,"a":1})", R"({"c":1})"},
               {R"({"a":1})", R"({"c":1,"b":1})"});
  check_schema(R"({"items": [{"const": 1}], "additionalItems": false})", {"[]", "[1]"}, {"[1,1]"});
  check_schema(R"({"properties": {"a": true}, "unevaluatedProperties": false})", {R"({"a":1})"}, {R"({"b":1})"});
  check_schema(R"({"uniqueItems": true, "items": {"type": ["integer", "string"], "maxLength": 2}})",
               {R"([12,1,123,"\n\t","\n","\t","é","è"])"},
               {"[12,1,123,1]", R"(["\n\t","\n\r","\n\t"])", R"(["é","è","é"])"});
  check_schema(R"({"minProperties": 2})", {R"({"a":1,"b":1})"}, {R"({"a":1,"a":1})"});
}

TEST_CASE("JSON Schema: a refusal names the keyword and its place") {
  const auto compile = [](const std::string& inner) {
    return grammar::json_schema(R"({"properties": {"a/b": )" + inner + "}}");
  };
  CHECK_FAILS(compile(R"({"uniqueItems": true})"), unsupported, "#/properties/a~1b/uniqueItems", "`uniqueItems`");
  CHECK_FAILS(compile(R"({"not": {"uniqueItems": true}})"), unsupported, "#/properties/a~1b/not", "`uniqueItems`");
  CHECK_FAILS(compile(R"({"contains": {}, "maxContains": 2})"), unsupported, "a~1b/maxContains");
  CHECK_FAILS(compile(R"({"allOf": [{}], "unevaluatedProperties": false})"), unsupported, "a~1b/unevaluatedProperties");
  CHECK_FAILS(compile(R"({"$dynamicRef": "#x"})"), unsupported, "a~1b/$dynamicRef");
  CHECK_FAILS(compile(R"({"$ref": "other.json"})"), unsupported, "a~1b/$ref", "other.json");
  CHECK_FAILS(compile(R"({"format": "regex"})"), unsupported, "a~1b/format");
  CHECK_FAILS(compile(R"({"pattern": "(a)\\1"})"), unsupported, "a~1b/pattern", "back-references");
  CHECK_FAILS(compile(R"({"multipleOf": 1234567})"), limit_exceeded, "a~1b", "`multipleOf`");
  CHECK_FAILS(compile(R"({"$ref": "#/gone"})"), bad_format, "a~1b/$ref", "finds nothing");
  CHECK_FAILS(compile(R"({"type": "text"})"), bad_format, "a~1b/type");
  CHECK_FAILS(compile(R"({"minLength": -1})"), bad_format, "a~1b/minLength");
  CHECK_FAILS(compile(R"({"required": true})"), bad_format, "a~1b/required", "an array");
  CHECK_FAILS(compile("3"), bad_format, "a~1b", "object or a boolean");
}

TEST_CASE("JSON Schema: bad documents and limits") {
  check_schema("\xEF\xBB\xBF\r\n{\"type\":\r\n\"null\"}", {"null"}, {"1"});
  CHECK_FAILS(grammar::json_schema("{\n\"type\": }"), bad_format, "line 2, column 9");
  CHECK_FAILS(grammar::json_schema(R"({"allOf": [{"$ref": "#"}]})"), bad_format, "circle");
  CHECK_FAILS(grammar::json_schema(R"({"$ref": "#"})"), bad_format, "circle");
  CHECK_FAILS(grammar::json_schema(R"({"type": "integer", "minimum": 1.2, "maximum": 1.8})"), invalid_argument,
              "no value");
  CHECK_FAILS(grammar::json_schema(repeated(R"({"items":)", 100'000)), limit_exceeded, "nested");

  std::string dependencies;
  for (char c = 'a'; c <= 'z'; ++c)
    dependencies += std::string(",\"") + c + R"(": {"properties": {"_)" + c + "\": false}}";
  check_schema(R"({"dependencies": {)" + dependencies.substr(1) + "}}", {R"({"a":1,"_z":1})"}, {R"({"_z":1,"z":1})"});
  CHECK_FAILS(grammar::json_schema(R"({"maxProperties": 9, "dependencies": {)" + dependencies.substr(1) + "}}"),
              limit_exceeded, "alternative shapes");
}

TEST_CASE("JSON Schema: strict mode keeps to the declared keys, in their order") {
  check_strict(R"({"properties": {"reasoning": {}, "note": {}, "answer": {}}, "required": ["answer", "reasoning"]})",
               {R"({"reasoning":1,"answer":2})", R"({"reasoning":{"z":1,"a":2},"note":1,"answer":2})"},
               {R"({"answer":2,"reasoning":1})", R"({"reasoning":1,"answer":2,"note":1})",
                R"({"reasoning":1,"answer":2,"x":1})"});
  check_strict(R"({"items": {"anyOf": [{"$ref": "#/$defs/p"}, {"const": {"z": 1, "y": 2}}]},
                   "$defs": {"p": {"properties": {"b": {}, "a": {}}, "required": ["b"]}}})",
               {R"([{"b":1,"a":1},{"z":1,"y":2}])"},
               {R"([{"a":1,"b":1}])", R"([{"b":1,"c":1}])", R"([{"y":2,"z":1}])"});
  check_strict(R"({"allOf": [{"properties": {"z": {}}}, {"properties": {"a": {}}}], "required": ["more"]})",
               {R"({"z":1,"a":1,"more":1})"}, {R"({"a":1,"z":1,"more":1})", R"({"more":1,"x":1})"});
  check_strict(R"({"oneOf": [{"properties": {"a": {"type": "null"}}, "required": ["a"]},
                             {"properties": {"b": {"type": "null"}}, "required": ["b"]}]})",
               {R"({"a":null})", R"({"b":null})"}, {R"({"a":null,"b":1})"});

  std::string many;
  for (int i = 200; i > 0; --i) many += detail::concat(",\"k", i, "\": {}");
  check_strict(R"({"required": ["k100"], "properties": {)" + many.substr(1) + "}}",
               {R"({"k200":1,"k101":1,"k100":1,"k1":1})"}, {R"({"k99":1,"k100":1})", R"({"k100":1,"k1":1,"k2":1})"});
}

TEST_CASE("JSON Schema: strict mode leaves the keys that a schema provides for") {
  check_strict(R"({"properties": {"b": {}, "a": {}}, "additionalProperties": true})", {R"({"a":1,"x":1,"y":1})"},
               {R"({"x":1,"a":1})"});
  check_strict(R"({"properties": {"a": {}}, "patternProperties": {"^x": {}}})", {R"({"a":1,"xy":1})"}, {R"({"y":1})"});
  check_strict(R"({"properties": {"a": {}}, "minProperties": 2})", {R"({"a":1,"x":1})"}, {});
  check_strict(R"({"type": "object", "properties": {}})", {R"({"y":1,"x":1})"}, {});
  check_schema(R"({"not": {"properties": {"a": {"type": "null"}}}})", {R"({"a":1})"}, {R"({"a":null,"x":1})"},
               {.strict_schema = true});
  check_texts(grammar::json_schema(R"({"properties": {"a": {}, "b": {}, "c": {}}, "minProperties": 2})",
                                   {.strict_schema = true}),
              {R"({"b":1,"c":1})"}, {}, {R"({"c)"});
}

TEST_CASE("JSON Schema: a wrapped schema is the inner one") {
  const std::string inner = R"({"type": "object", "properties": {"b": {"$ref": "#/$defs/n"}, "a": {}},
                                "$defs": {"n": {"type": "null"}}})";
  const std::string named = R"({"name": "p", "schema": )" + inner + '}';
  const std::string typed = R"({"type": "json_schema", "json_schema": )" + named + '}';
  for (const std::string& wrapped : {named, typed, R"({"response_format": )" + typed + '}'}) {
    check_schema(wrapped, {R"({"a":1,"b":null,"c":1})"}, {"1", R"({"b":1})"});
    CHECK(grammar::json_schema(wrapped).warnings().empty());
  }
  check_schema(R"({"name": "p", "strict": true, "schema": )" + inner + '}', {R"({"b":null,"a":1})"},
               {"1", R"({"a":1,"b":null})", R"({"c":1})"});
  check_schema(R"({"type": "integer", "schema": {"type": "null"}})", {"1"}, {"null"});
  CHECK_FAILS(grammar::json_schema(R"({"schema": {"type": "text"}})"), bad_format, "#/schema/type");
}

TEST_CASE("JSON Schema: a root with keys and no keyword gives a warning") {
  for (const char* schema : {R"({"age": "integer"})", R"({"name": "p", "schema": {"age": 1}})"}) {
    const std::vector<std::string> warnings = grammar::json_schema(schema).warnings();
    CHECK((warnings.size() == 1 && warnings.at(0).find("\"age\"") != std::string::npos));
  }
  for (const char* schema : {"{}", "true", R"({"title": "t", "type": "null"})"}) {
    CHECK(grammar::json_schema(schema).warnings().empty());
  }
}

TEST_CASE("JSON Schema: an id where no schema stands never hides a real one") {
  const std::string_view wrong = R"({"$id": "urn:b", "$anchor": "n", "type": "null"})";
  for (const std::string& a :
       {detail::concat(R"({"x-note": )", wrong, '}'), detail::concat(R"({"x": [{"not": )", wrong, "}]}"),
        std::string(R"({"id": "urn:b", "type": "null"})")}) {
    check_schema(R"({"$ref": "urn:b", "$defs": {"a": )" + a + R"(, "b": {"$id": "urn:b", "type": "string"}}})",
                 {"\"\""}, {"null"});
  }
  check_schema(R"({"$ref": "#n", "$a": {"$anchor": "n", "const": 1}, "$defs": {"b": {"$anchor": "n", "const": 2}}})",
               {"2"}, {"1"});
  check_schema(R"({"$ref": "urn:b", "dependentSchemas": {"const": {"$id": "urn:b", "const": 2}}})", {"2"}, {"1"});
  check_schema(R"({"$ref": "urn:b", "components": {"b": {"$id": "urn:b", "const": 2}}})", {"2"}, {"1"});
}

TEST_CASE("JSON Schema: the classes of a pattern are ECMAScript's") {
  const texts spaces{"\"\uFEFF\"", "\"\u00A0\"", "\"\u2029\"", "\"\u2003\"", R"("\u000b")", "\" \""};
  const texts others{"\"\xC2\x85\"", R"("\u001c")", R"("\u001f")", "\"\u180E\"", "\"\u2013\""};
  for (const char* pattern : {R"(\\s)", R"([\\s])", R"([^\\S])"}) {
    check_schema(detail::concat(R"({"pattern": "^)", pattern, "$\"}"), spaces, others);
  }
  for (const char* pattern : {R"(\\S)", R"([\\S])", R"([^\\s])"}) {
    check_schema(detail::concat(R"({"pattern": "^)", pattern, "$\"}"), others, spaces);
  }
  check_schema(R"({"pattern": "^\\p{digit}\\d\\w$"})", {"\"৪4e\""}, {"\"4৪e\"", "\"44é\""});
}
