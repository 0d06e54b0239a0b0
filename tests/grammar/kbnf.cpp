#include <cstddef>
#include <string>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

TEST_CASE("KBNF: sequences, choices and brackets") {
  check_texts(grammar::kbnf(R"(start ::= "on" | 'off';)"), {"on", "off"}, {"", "of"}, {"ox", "onn"});
  check_texts(grammar::kbnf(R"(start = "x", ["y"], "z";)"), {"xz", "xyz"}, {"xy"}, {"xyy"});
  check_texts(grammar::kbnf(R"(start ::= {"ab"} "."; start ::= "-"+ "1"? ">";)"), {".", "abab.", "-->", "-1>"}, {"aba"},
              {">", "ab-", "-11"});
  check_texts(grammar::kbnf(R"(start ::= ("a" | "") "b"* ";";)"), {";", "abb;"}, {}, {"ba"});
  check_texts(grammar::kbnf(R"(start ::= "a"; other ::= "b";)", {.start_symbol = "other"}), {"b"}, {}, {"a"});
}

TEST_CASE("KBNF: escapes give code points") {
  check_texts(grammar::kbnf(R"(start ::= "\b\f\n\r\t\v\'\"\\\/" '\x41\xFF\u00e9\u{1F600}\101\377';)"),
              {"\b\f\n\r\t\v'\"\\/Aÿé😀Aÿ"}, {}, {"\b\f\n\r\t\v'\"\\/A\xFF"});
}

TEST_CASE("KBNF: the four kinds of pattern") {
  check_texts(grammar::kbnf(R"(start ::= #"[xy]*y" "!";)"), {"xy!", "xyy!"}, {"yx"}, {"x!"});
  check_texts(grammar::kbnf(R"(start ::= #e"[xy]*y" "!";)"), {"xxy!"}, {}, {"xyy"});
  check_texts(grammar::kbnf(R"(start ::= #e"x*" "!";)"), {"x!"}, {}, {"!", "xx"});
  check_texts(grammar::kbnf(R"(start ::= #ex"ab" "!";)"), {"ba!", "!!", "\xFF!"}, {"!"}, {"xab"});
  check_texts(grammar::kbnf(R"(start ::= "[" #substrs"banané" "]";)"), {"[]", "[nan]", "[anané]", "[\xA9]"}, {},
              {"[bn", "[nana"});
}

TEST_CASE("KBNF: #substrs takes exactly the substrings") {
  const std::string text = "abaababaabaabbbabba";
  const grammar_matcher start(grammar::kbnf("start ::= #substrs'" + text + "' '.';"), byte_index());
  for (unsigned bits = 1; bits < 1024; ++bits) {
    std::string candidate;
    for (unsigned rest = bits; rest > 1; rest /= 2) candidate += rest % 2 == 0 ? 'a' : 'b';
    CHECK(is_accepted(grammar_matcher(start).accept_bytes(candidate + '.')) == (text.find(candidate) != text.npos));
  }
}

TEST_CASE("KBNF: any context-free grammar") {
  check_texts(grammar::kbnf(R"(start ::= "<" start ">" | "o";)"), {"o", "<<o>>"}, {"<<o>"}, {"<>"});
  check_texts(grammar::kbnf(R"(start ::= e ";"; e ::= e "*" e | "2";)"), {"2;", "2*2*2*2;"}, {}, {"2**", "2*;"});
  check_texts(grammar::kbnf(R"(start ::= a "."; a ::= b | "x"; b ::= a | a "y" | "";)"), {".", "yy.", "xy."}, {},
              {"yx"});
  // The second alternative never ends, so it is never begun.
  check_texts(grammar::kbnf(R"(start ::= "a" | "b" loop; loop ::= "c" loop "d";)"), {"a"}, {}, {"b"});
}

TEST_CASE("KBNF: brackets in quotes, comments anywhere and many optional items are ordinary") {
  check_texts(grammar::kbnf(R"x(start ::= ("(" (* why *) "x") (* and *) ["]"] ")";)x"), {"(x)", "(x])"}, {}, {"()"});
  check_texts(grammar::kbnf("start ::= " + repeated("[a] ", 100) + "'.'; a ::= '<' [a] '>';"), {".", "<><<>>."}, {},
              {">"});
}

TEST_CASE("KBNF: a text finishes only where a token ends") {
  const token_index index = index_with({"ab", "abc", "42", "4x"});
  grammar_matcher matcher(grammar::kbnf(R"(start ::= "a" | "abc" | #"[0-9]+";)"), index);
  CHECK(grammar_matcher(matcher).accept('a') == match_status::finished);
  CHECK(grammar_matcher(matcher).accept(258) == match_status::finished);
  CHECK(grammar_matcher(matcher).accept(259) == match_status::rejected);
  CHECK(matcher.accept(256) == match_status::ongoing);
  CHECK(matcher.accept('c') == match_status::finished);
}

TEST_CASE("KBNF: a byte order mark and CRLF change nothing") {
  check_texts(grammar::kbnf("\xEF\xBB\xBF\r\n\r\nstart ::= 'a\r\nb'\r\n  end;\r\nend ::= '.';"), {"a\nb."}, {},
              {"a\r"});
  CHECK_FAILS(grammar::kbnf(std::string("\xFF\xFEs\0", 4)), bad_format, "UTF-16");
}

TEST_CASE("KBNF: errors give line and column") {
  CHECK_FAILS(grammar::kbnf("start ::= 'é'\n  | ;"), bad_format, "kbnf: line 2, column 5", "found `;`");
  CHECK_FAILS(grammar::kbnf("start ::= 'é' missing;"), bad_format, "line 1, column 15", "`missing` is not defined");
  CHECK_FAILS(grammar::kbnf("start ::= 'a'; unused ::= gone;"), bad_format, "`gone`");
  CHECK_FAILS(grammar::kbnf("start ::= 'a'"), bad_format, "column 14", "expected `;`");
  CHECK_FAILS(grammar::kbnf("start ::= 'a;"), bad_format, "column 11", "never closed");
  CHECK_FAILS(grammar::kbnf("(* start ::= 'a';"), bad_format, "column 1", "never closed");
  CHECK_FAILS(grammar::kbnf(R"(start ::= #"\d";)"), bad_format, "column 13", "written twice");
  CHECK_FAILS(grammar::kbnf(R"(start ::= "\uD800";)"), bad_format, "surrogate");
  CHECK_FAILS(grammar::kbnf("start ::= '\xC3';"), bad_format, "UTF-8");
  CHECK_FAILS(grammar::kbnf("\nstart ::= #'a(';"), bad_format, "kbnf: line 2, column 12", "regex", "expected `)`");
  CHECK_FAILS(grammar::kbnf(""), bad_format, "no rule `start`");
  CHECK_FAILS(grammar::kbnf("start ::= '';"), invalid_argument, "only the empty text");
  CHECK_FAILS(grammar::kbnf("start ::= 'a' start;"), invalid_argument, "no text can match");
  CHECK_FAILS(grammar::kbnf("start ::= " + repeated("(", 100'000)), limit_exceeded, "nest");
}

TEST_CASE("KBNF: a long chain of rules needs no stack") {
  std::string text = "start ::= r0;";
  constexpr std::size_t count = 20'000;
  for (std::size_t i = 0; i < count; ++i) text += 'r' + std::to_string(i) + "::= r" + std::to_string(i + 1) + " 'a';";
  check_texts(grammar::kbnf(text + 'r' + std::to_string(count) + "::= 'b';"), {'b' + std::string(count, 'a')}, {},
              {"a"});
}
