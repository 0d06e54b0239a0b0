#include <string>
#include <string_view>

#include <gradus/text/tiktoken.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "text/fixtures.hpp"

using namespace fixtures;

namespace {

// a, b, the space, "b ", "ab" and é.
constexpr std::string_view rank_lines = "YQ== 0\nYg== 1\nIA== 2\nYiA= 3\nYWI= 4\nw6k= 5\n";

gradus::tiktoken load_ranks(std::string_view lines) {
  const support::scratch_folder folder;
  return gradus::tiktoken::load(folder.write("small.tiktoken", lines), {{"<a>", 9}}, R"( ?\S+|\s)");
}

}  // namespace

TEST_CASE("tiktoken is built from maps") {
  const gradus::tiktoken encoding({{"a", 0}, {"b", 1}, {" ", 2}, {"b ", 3}, {"ab", 4}, {"\xFF", 5}}, {{"bb", 9}},
                                  R"( ?\S+|\s)");
  CHECK(encoding.encode("ab abb") == ids{4, 2, 0, 9});
  CHECK(encoding.encode_ordinary("ab abb") == ids{4, 2, 4, 1});
  CHECK(encoding.encode_single_piece("ab abb\xFF") == ids{0, 3, 4, 1, 5});
  CHECK(encoding.encode_single_piece("").empty());
  CHECK(encoding.decode(ids{4, 2, 9, 5}) == "ab bb\uFFFD");
  CHECK_FAILS(encoding.encode("abc"), invalid_argument, "byte 99");

  const gradus::tokenizer& general = encoding;
  CHECK(general.find("ab") == 4);
  CHECK(general.vocabulary().is_special(9));
}

TEST_CASE("a rank file reads the same with a byte order mark, CRLF, blank lines and no last newline") {
  const std::string lines =
      GENERATE(std::string(rank_lines), std::string("\xEF\xBB\xBFYQ== 0\r\n\r\nYg==\t1\r\n \nIA== 2\nYWI 4"));
  CHECK(load_ranks(lines).encode("ab ba<a>") == ids{4, 2, 1, 0, 9});
}

TEST_CASE("a folder with only qwen.tiktoken loads, with Qwen's special tokens after the ranks, and NFC") {
  const support::scratch_folder folder;
  folder.write("qwen.tiktoken", rank_lines);
  CHECK(gradus::tokenizer::load(folder.path()).encode("<|im_start|>ab<|im_end|>e\u0301") == ids{7, 4, 8, 5});
  CHECK_FAILS(gradus::tokenizer::load(folder.write("other.tiktoken", rank_lines)), invalid_argument, "tiktoken::load");

  const auto special_tokens = gradus::tiktoken::qwen_special_tokens();
  CHECK(special_tokens.at("<|endoftext|>") == 151643);
  CHECK(special_tokens.at("<|extra_204|>") == 151850);
}

TEST_CASE("Qwen's pattern backs over any run of spaces") {
  const gradus::tiktoken encoding({{" ", 0}, {"a", 1}, {" a", 2}}, {}, gradus::tiktoken::qwen_pattern);
  CHECK(encoding.encode("   a") == ids{0, 0, 2});
  CHECK(encoding.encode(std::string(1'000'000, ' ') + "a").size() == 1'000'000);
}

TEST_CASE("bad ranks are refused, with the cause") {
  const std::string line = GENERATE("Yg==", "Yg== x", "Yg== 1 2", "Y*== 1", "Y 1", "Yg== 99999999999");
  CHECK_FAILS(load_ranks("YQ== 0\n\n" + line), bad_format, "small.tiktoken", "line 3");
  CHECK_FAILS(load_ranks(""), bad_format, "no ranked tokens");
  CHECK_FAILS(load_ranks("YQ== 0\nYQ== 1"), bad_format, "ranks 0 and 1");
  CHECK_FAILS(load_ranks("YQ== 0\nYg== 0"), bad_format, "two tokens", "id 0");
  CHECK_FAILS(load_ranks("YQ== -1"), bad_format, "negative");
  CHECK_FAILS(load_ranks("YQ== 2000000000"), limit_exceeded, "2000000000");
  CHECK_FAILS(load_ranks("YQ== 9"), bad_format, "<a>", "also a rank");
  CHECK_FAILS(gradus::tiktoken({{"a", 0}}, {{"\xFF", 1}}, "a"), bad_format, "tiktoken", "UTF-8");
  CHECK_FAILS(gradus::tiktoken({{"a", 0}}, {}, "(a"), bad_format, "tiktoken", "pattern");
}
