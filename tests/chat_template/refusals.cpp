#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include <gradus/text/chat_template.hpp>

#include "helpers.hpp"

namespace chat_tests {
namespace {

using samples = std::initializer_list<std::pair<std::string, std::string>>;

/// Each source, put on the second line, must fail with that line and these words.
void check_each_fails(gradus::failure_code code, samples sources_and_words) {
  for (const auto& [source, words] : sources_and_words) {
    INFO(source.substr(0, 200));
    CHECK_THROWS_MATCHES(render("first line\r\n" + source), gradus::failure,
                         support::failure_with(code, "chat template, line 2: ", words));
  }
}

}  // namespace

TEST_CASE("what the subset lacks is refused by name") {
  check_each_fails(gradus::failure_code::unsupported,
                   {{"{% include 'a' %}", "the tag 'include'"},
                    {"{% call f() %}{% endcall %}", "the tag 'call'"},
                    {"{% for x in [] recursive %}{% endfor %}", "recursive"},
                    {"{% for x in [] %}{% macro m() %}{% endmacro %}{% endfor %}", "a macro inside a loop"},
                    {"{% for x in [1] %}{{ loop.changed(1) }}{% endfor %}", "'loop.changed'"},
                    {"{% for x in [1] %}{{ loop }}{% endfor %}", "'loop'"},
                    {"{% macro m() %}{{ caller }}{% endmacro %}{{ m() }}", "'caller'"},
                    {"{{ 1 | wordwrap }}", "the filter 'wordwrap'"},
                    {"{{ 1 is escaped }}", "the test 'escaped'"},
                    {"{{ [].append(1) }}", "the method 'append' of a list"},
                    {"{{ '1' | int(base=2) }}", "the argument 'base' of 'int'"},
                    {"{{ 'a'.startswith('a', 1) }}", "giving 'startswith' 2 arguments"},
                    {"{{ '%x' % 1 }}", "a format other than"},
                    {"{{ 2 ** 63 }}", "64 bits"},
                    {"{{ '{0.a}'.format({}) }}", "the field '0.a'"},
                    {"{{ [] | select }}", "printing a generator"},
                    {"{% set g = [1] | select %}{{ g | list }}{{ g | list }}", "a generator twice"},
                    {"{{ strftime_now('%f') }}", "'%f'"},
                    {"{{ 9223372036854775808 }}", "64 bits"},
                    {"{{ 9223372036854775807 + 1 }}", "64 bits"},
                    {"{{ (-9223372036854775807 - 1) // -1 }}", "64 bits"},
                    {"{{ 1e30 | int }}", "64 bits"}});
}

TEST_CASE("a syntax error says what was expected") {
  check_each_fails(gradus::failure_code::bad_format, {{"{{ 1", "expected '}}', but the template ends"},
                                                      {"{{ }}", "expected an expression, but found '}}'"},
                                                      {"{{ 1 § 2 }}", "found '§'"},
                                                      {"{{ [1 2] }}", "expected ',' or ']'"},
                                                      {"{{ f(a=1, 2) }}", "a named argument"},
                                                      {"{{ 'a }}", "the string is never closed"},
                                                      {"{{ '\\u12' }}", "bad escape"},
                                                      {"{# a", "the comment is never closed"},
                                                      {"{% raw %}", "'raw' is never closed"},
                                                      {"{% if 1 %}a", "'endif' for the block that starts on line 2"},
                                                      {"{% if 1 %}{% endfor %}", "'endfor' does not belong"},
                                                      {"{% fro x in y %}", "no tag 'fro'"},
                                                      {"{% break %}", "inside a loop"},
                                                      {"{% macro m(1) %}{% endmacro %}", "not a name"}});
}

TEST_CASE("an error in rendering names the values") {
  check_each_fails(gradus::failure_code::invalid_argument,
                   {{"{{ raise_exception('Roles must alternate') }}", "Roles must alternate"},
                    {"{{ 'a' + {}.content }}", "cannot add a string and the undefined 'content'"},
                    {"{{ user.name }}", "the undefined 'user'"},
                    {"{{ helper() }}", "the undefined 'helper'"},
                    {"{% for x in tools %}{% endfor %}", "got none"},
                    {"{% set a, b = [1] %}", "cannot unpack 1 values into 2"},
                    {"{% set tools.a = 1 %}", "a namespace"},
                    {"{{ 1 // 0 }}", "division by zero"}});
  CHECK_FAILS(render("{% macro m() %}\n\n{{ 1 + none }}{% endmacro %}\n{{ m() }}"), invalid_argument, "line 3");
}

TEST_CASE("nesting, work and size are limited") {
  const auto sixty_times = [](const std::string& start, const std::string& step) {
    return "{% set s = namespace(x=" + start + ") %}{% for i in range(60) %}{% set s.x = " + step + " %}{% endfor %}";
  };
  check_each_fails(
      gradus::failure_code::limit_exceeded,
      {{"{{ " + repeated("(", 10'000), "64 levels"},
       {"{{ " + repeated("not ", 10'000), "64 levels"},
       {"{{ " + repeated("-", 10'000), "64 levels"},
       {repeated("{% if 1 %}", 10'000), "64 levels"},
       {"{% set " + repeated("(", 10'000), "64 levels"},
       {"{{ 1" + repeated(" + 1", 10'000), "256 levels"},
       {"{{ x" + repeated(".y", 10'000), "256 levels"},
       {"{{ " + repeated("x", 10'000), "256 bytes"},
       {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "256 levels"},
       {"{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "256 levels"},
       {sixty_times("1", "[[[[[s.x]]]]]"), "256 levels"},
       {sixty_times("'ab'", "s.x ~ s.x"), "64 MiB"},
       {"{% for i in range(100000) %}{% set x = 1e308 % 1e-300 %}{% endfor %}", "10000000 steps"},
       {"{{ range(100001) }}", "100000 items"},
       {"{{ 'x' * 1000 * 9223372036854775807 }}", "64 MiB"},
       {"{% set x = 'x' * 1000 * 1000 %}{% for i in range(100) %}{{ x }}{% endfor %}", "64 MiB"},
       {"{% set x = 'x' * 1000 * 1000 %}{% for i in range(1000) if 'y' in x %}{% endfor %}", "10000000 steps"},
       {"{% set r = range(100000) %}{% for a in r %}{% for b in r %}{% break %}{% endfor %}{% endfor %}",
        "10000000 steps"}});
  CHECK_FAILS(gradus::chat_template(std::string((1 << 20) + 1, 'x')), limit_exceeded, "1 MiB");

  gradus::chat_options options{.variables = {{"deep", 1}}};
  json* innermost = &options.variables["deep"];
  for (int level = 0; level < 10'000; ++level) innermost = &(*innermost = json::array({1}))[0];
  CHECK_FAILS(gradus::chat_template("x").render({}, options), limit_exceeded, "'deep'", "256 levels");
}

TEST_CASE("a long conversation is far inside the limits") {
  const gradus::chat_template subject(
      gradus::detail::read_text_file(GRADUS_TESTS_DIR "/chat_template/templates/reasoning.jinja"));
  const std::vector<gradus::chat_message> chat(5'000, {"user", std::string(2'000, 'x')});
  CHECK(subject.render(chat, {.add_generation_prompt = false}) == repeated("@user\n" + chat[0].content + '\n', 5'000));
}

TEST_CASE("what a loop builds or looks up costs steps in proportion") {
  // Copying the whole at each of 10,000 passes would take 50 million steps or more.
  const auto looped = [](const std::string& body, const std::string& result) {
    return render("{% set s = namespace(text='', list=[]) %}{% set all = range(10000) %}{% for i in all %}" + body +
                  "{% endfor %}{{ " + result + " }}");
  };
  CHECK(looped("{% set s.text = s.text + 'x' * 99 ~ i % 10 %}", "s.text | length") == "1000000");
  CHECK(looped("{% set s.list = s.list + [i ~ ''] %}", "(s.list * 2) | unique | list | length") == "10000");
  CHECK(looped("{% set s.text = (all | first) + (all | last) %}", "s.text") == "9999");
  CHECK(render("{{ " + repeated("'abcdefg' ", 20'000) + "| length }}") == "140000");
}

TEST_CASE("a template that is cut off anywhere renders or fails cleanly") {
  const std::string source = gradus::detail::read_text_file(GRADUS_TESTS_DIR "/chat_template/templates/macros.jinja");
  int failures = 0;
  for (std::size_t length = 0; length < source.size(); ++length) {
    try {
      static_cast<void>(render(source.substr(0, length)));
    } catch (const gradus::failure& error) {
      CHECK(error.code() == gradus::failure_code::bad_format);
      ++failures;
    }
  }
  CHECK(failures > 1000);
}

}  // namespace chat_tests
