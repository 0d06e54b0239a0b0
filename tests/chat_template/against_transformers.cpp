#include <ctime>
#include <future>
#include <iterator>
#include <string>
#include <vector>

#include <gradus/text/chat_template.hpp>

#include "helpers.hpp"

namespace chat_tests {
namespace {

tally compare_all(const json& cases) {
  tally counts;
  for (const json& sample : cases) compare(sample, gradus::chat_template(sample["source"].get<std::string>()), counts);
  return counts;
}

}  // namespace

TEST_CASE("every construct renders as in Jinja2") {
  const json cases = reference_cases("snippets");
  CHECK(cases.size() >= 50);
  CHECK(compare_all(cases).equal == std::ssize(cases));
}

TEST_CASE("chats with tools, thoughts and odd characters render as in transformers") {
  const tally counts = compare_all(reference_cases("chats"));
  CHECK(counts.equal > 250);
  CHECK(counts.both_failed > 0);
  CHECK(counts.refused == 0);
}

TEST_CASE("white space around tags is kept and dropped as in Jinja2") {
  CHECK(compare_all(reference_cases("whitespace")).equal == 1000);
}

TEST_CASE("a random expression gives Jinja2's text or fails, and never another text") {
  const tally counts = compare_all(reference_cases("expressions"));
  CHECK(counts.equal > 600);
  CHECK(counts.refused < counts.equal / 20);
}

TEST_CASE("a random format gives Python's text or fails, and never another text") {
  CHECK(compare_all(reference_cases("formats")).equal > 700);
}

TEST_CASE("a thought in an earlier turn is dropped, and one in the last turn is kept") {
  const gradus::chat_template subject(
      gradus::detail::read_text_file(GRADUS_TESTS_DIR "/chat_template/templates/reasoning.jinja"));
  std::vector<gradus::chat_message> chat{{"user", "2+2?"}, {"assistant", "<think>\nAdd.\n</think>\n\n4"}};
  CHECK(subject.render(chat, {.add_generation_prompt = false}) == "@user\n2+2?\n@assistant\n(Add.)\n4\n");
  chat.push_back({"user", "3+3?"});
  CHECK(subject.render(chat) == "@user\n2+2?\n@assistant\n4\n@user\n3+3?\n@assistant\n");
}

TEST_CASE("a message is data: tags, NUL and broken UTF-8 pass through") {
  const std::string content("{{ 1 }}{% x\0\xF0\x9F \xFF", 16);
  const std::vector<gradus::chat_message> chat{{"user", ' ' + content + '\n'}};
  CHECK(gradus::chat_template("{{ messages[0].content | trim }}").render(chat) == content);
}

TEST_CASE("strftime_now gives the local date") {
  const auto today = [] {
    const std::time_t now = std::time(nullptr);
    const std::tm* time = std::localtime(&now);
    const std::string months = "JanFebMarAprMayJunJulAugSepOctNovDec";
    return gradus::detail::concat(time->tm_mday, ' ', months.substr(3 * static_cast<std::size_t>(time->tm_mon), 3), ' ',
                                  1900 + time->tm_year);
  };
  const std::string before = today();
  const std::string text = render("{{ strftime_now('%-d %b %Y') }}");
  CHECK((text == before || text == today()));
}

TEST_CASE("threads share a template, and each rendering starts afresh") {
  const gradus::chat_template subject(
      "{% set sum = namespace(total=0) %}{% for i in range(count) %}{% set sum.total = sum.total + i %}{% endfor %}"
      "{{ sum.total }}");
  std::vector<std::future<std::string>> texts(4);
  for (int count = 1000; auto& text : texts) {
    text = std::async(std::launch::async, [&, count] { return subject.render({}, {.variables = {{"count", count}}}); });
    ++count;
  }
  for (int count = 1000; auto& text : texts) {
    CHECK(text.get() == std::to_string(count * (count - 1) / 2));
    ++count;
  }
}

}  // namespace chat_tests
