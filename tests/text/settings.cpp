#include <string_view>

#include <gradus/text/tokenizer.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "text/fixtures.hpp"

using namespace fixtures;

namespace {

gradus::tokenizer configured(const tokenizer_file& file, std::string_view config) {
  const support::scratch_folder folder;
  folder.write("tokenizer.json", file.text());
  folder.write("tokenizer_config.json", config);
  return gradus::tokenizer::load(folder.path());
}

}  // namespace

TEST_CASE("Llama's class puts a word mark after a special token only in its legacy form") {
  CHECK(configured(llama2_like(), R"({"tokenizer_class": "LlamaTokenizer", "legacy": false})").encode("<s>Hi") ==
        ids{1, 1, 6});
  CHECK(configured(llama2_like(), R"({"tokenizer_class": "LlamaTokenizer", "legacy": true})").encode("<s>Hi") ==
        ids{1, 1, 7});
}

TEST_CASE("the settings count for a folder, and not for a file alone") {
  const support::scratch_folder folder;
  const auto file = folder.write("tokenizer.json", gpt2_like().text());
  folder.write("tokenizer_config.json", R"({"added_tokens_decoder": {"402": {"content": "<p>"}}})");
  CHECK(gradus::tokenizer::load(folder.path()).encode("a<p>b") == ids{'a', 402, 'b'});
  CHECK(gradus::tokenizer::load(file).encode("a<p>b") == ids{'a', '<', 'p', '>', 'b'});
}

TEST_CASE("a file keeps the tokens and the splitting that its class would lose") {
  const tokenizer_file file = gpt2_like().with("pre_tokenizer", R"({"type": "Sequence", "pretokenizers": [
      {"type": "Split", "pattern": {"String": "a"}, "behavior": "Isolated"}, {"type": "ByteLevel"}]})");
  const auto words = configured(file, R"({"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {}})");
  CHECK(words.encode("aa<think>") == ids{'a', 'a', 401});
  CHECK(configured(gpt2_like(), R"({"tokenizer_class": "T5Tokenizer"})").encode("aa b") == ids{304, 303});
}

TEST_CASE("a setting that is malformed or not supported is named") {
  CHECK_FAILS(configured(gpt2_like(), R"({"legacy": "no"})"), bad_format, "tokenizer_config.json", "legacy");
  CHECK_FAILS(configured(gpt2_like(), R"({"eos_token": 2})"), bad_format, "eos_token");
  CHECK_FAILS(configured(gpt2_like(), R"({"added_tokens_decoder": {"x": {}}})"), bad_format, "ids as keys");
  CHECK_FAILS(configured(gpt2_like(), R"({"added_tokens_decoder": {"7": {}}})"), bad_format, "7.content");
  CHECK_FAILS(configured(gpt2_like(), R"({"fast_tokenizer_files": []})"), unsupported, "fast_tokenizer_files");
  CHECK_FAILS(configured(t5_like(), R"({"tokenizer_class": "T5Tokenizer", "eos_token": null})"), bad_format,
              "eos_token");
}
