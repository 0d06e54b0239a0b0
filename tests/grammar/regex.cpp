#include <string>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

TEST_CASE("regex: classes are Unicode's") {
  check_texts(grammar::regex(R"(\d\w\s)"), {"1a ", "٣é\u2003"}, {}, {"a", "1-"});
  check_texts(grammar::regex(R"((?-u)\d\w)"), {"1_"}, {}, {"\xD9", "1\xC3"});
  check_texts(grammar::regex(R"(\p{Lu}\pL\P{Letter}\p{Greek}\p{Script=Han})"), {"Éß1λ漢"}, {}, {"a", "AAA", "AA1a"});
  check_texts(grammar::regex("(?i)straße[k-l]"), {"STRAẞE\u212A", "straßeL"}, {}, {"stras"});
  check_texts(grammar::regex("(?i:[^a])b"), {"xb"}, {}, {"A", "xB"});
  check_texts(grammar::regex("[a-z&&[^aeiou]][0-9--4][a-c~~b-d][[:upper:]][]x]"), {"b5aZ]", "z0dAx"}, {},
              {"a", "b4", "b5b", "b5az"});
}

TEST_CASE("regex: flags, groups and assertions") {
  check_texts(grammar::regex("a.(?s:.)"), {"a\r\n"}, {}, {"a\n"});
  check_texts(grammar::regex("(?x) a + # as many as you like\n \\  (?P<name> b ) {2}"), {"aa bb"}, {}, {"ab"});
  check_texts(grammar::regex("^a*?$|^b"), {"", "aaa", "b"}, {}, {"ab"});
  check_texts(grammar::regex("a^b|c"), {"c"}, {}, {"a"});
  check_texts(grammar::regex(R"((?=.*\d)(?!0)[a-z0-9]{3})"), {"ab1", "1ab"}, {"ab"}, {"0", "abc"});
}

TEST_CASE("regex: only valid UTF-8 is written") {
  check_texts(grammar::regex("(?s)."), {"\x7F", "\xC2\x80", "\xED\x9F\xBF", "\xEE\x80\x80", "\xF4\x8F\xBF\xBF"},
              {"\xF0\x90"}, {"\x80", "\xC1", "\xE0\x9F", "\xED\xA0", "\xF0\x8F", "\xF4\x90", "\xF5", "\xC3\x41"});
}

TEST_CASE("regex: what would be a huge automaton costs only the states that are reached") {
  check_texts(grammar::regex("[ab]*a[ab]{40}"), {'a' + std::string(40, 'b')}, {std::string(41, 'b')}, {"c"});
  check_texts(grammar::regex("(x{1000}){1000000}"), {}, {"xxx"}, {"y"});
}

TEST_CASE("regex: errors give the column") {
  CHECK_FAILS(grammar::regex("ab)"), bad_format, "regex: line 1, column 3");
  CHECK_FAILS(grammar::regex("a|*"), bad_format, "column 3", "nothing to repeat");
  CHECK_FAILS(grammar::regex("[b-a]"), bad_format, "column 2", "backwards");
  CHECK_FAILS(grammar::regex("a\\"), bad_format, "ends too early");
  CHECK_FAILS(grammar::regex(R"(\q)"), bad_format, "unknown escape `\\q`");
  CHECK_FAILS(grammar::regex(R"((a)\1)"), unsupported, "column 4", "back-references");
  CHECK_FAILS(grammar::regex(R"(a\b)"), unsupported, "word boundaries");
  CHECK_FAILS(grammar::regex("(?<=a)b"), unsupported, "look-behind");
  CHECK_FAILS(grammar::regex(R"(\p{Elvish})"), unsupported, "`Elvish`");
  CHECK_FAILS(grammar::regex("[a&&b]"), invalid_argument, "no text can match");
  CHECK_FAILS(grammar::regex("a{99999999999}"), limit_exceeded, "count");
  CHECK_FAILS(grammar::regex(repeated("[", 100'000)), limit_exceeded, "nest");
  CHECK_FAILS(grammar::regex(repeated("a?", 100'000)), limit_exceeded, "optional parts");
}
