#include <string>

#include "fixtures.hpp"

using namespace gradus;
using namespace fixtures;

TEST_CASE("GBNF: items and repetitions") {
  check_texts(grammar::gbnf(R"(root ::= [a-cé\]\-] [^0-9\n] . "\x41\u00e9\U0001F600\"")"), {"éx\nAé😀\"", "-😀0Aé😀\""},
              {"]"}, {"d", "a5", "a\n", "a\xFF"});
  check_texts(grammar::gbnf(R"(root ::= "a"{2} "b"{1,} "c"{0,2} "d"? ("e" |))"), {"aab", "aabbccde"}, {"aa"},
              {"ab", "aaa", "aabccc"});
  check_texts(grammar::gbnf(R"x(root ::= ("(" root ")"){2,3} | "o")x"), {"(o)(o)", "(o)((o)(o))(o)"}, {"(o)"},
              {"(o)(o)(o)(", "((o))"});
}

TEST_CASE("GBNF: rules end where the next one starts") {
  const grammar list = grammar::gbnf(
      "\xEF\xBB\xBF# a list\r\nroot ::= list-item (\r\n  \",\" list-item # more\r\n)*\r\n\r\n"
      "list-item ::= \"#\" |\r\n  lastName\r\n  | \"z\"\r\nlastName ::= [x]");
  check_texts(list, {"#", "x,#,z"}, {"x,"}, {"xx"});
}

TEST_CASE("GBNF: left recursion") {
  check_texts(grammar::gbnf(R"x(root ::= root "+" term | term
                                term ::= [0-9] | "(" root ")")x"),
              {"1", "1+(2+3)+4"}, {"(1"}, {"1+)"});
}

TEST_CASE("GBNF: errors give line and column") {
  CHECK_FAILS(grammar::gbnf("root ::= a\na ::= \"x\" )"), bad_format, "gbnf: line 2, column 11", "found `)`");
  CHECK_FAILS(grammar::gbnf("root ::= other"), bad_format, "column 10", "`other` is not defined");
  CHECK_FAILS(grammar::gbnf(R"(root ::= [\d])"), bad_format, "column 11", "unknown escape");
  CHECK_FAILS(grammar::gbnf("root ::= [z-a]"), bad_format, "backwards");
  CHECK_FAILS(grammar::gbnf("root ::= [a"), bad_format, "expected `]`");
  CHECK_FAILS(grammar::gbnf("root ::= [a]{3,2}"), bad_format, "wrong order");
  CHECK_FAILS(grammar::gbnf("root ::= <[12]>"), unsupported, "tokens");
  CHECK_FAILS(grammar::gbnf("root ::= [a]" + repeated("*", 100'000)), limit_exceeded, "repetitions");
  CHECK_FAILS(grammar::gbnf("root ::= [a] | ([b] root [c]){999999999}"), limit_exceeded, "written out");
}
