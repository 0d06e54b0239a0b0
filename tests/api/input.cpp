// API that is new in 0.2.0.

#include <gradus/input.hpp>
#include <gradus/tokenizer.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace api_0_2 {

TEST_CASE("0.2: a program's own input") {
  const support::scratch_folder folder;
  CHECK(gradus::read_text_file(folder.write("marked.txt", "\xEF\xBB\xBFone\r\n")) == "one\r\n");
  CHECK_FAILS(gradus::read_text_file(folder.path() / "missing.txt"), not_found, "missing.txt");

  CHECK(gradus::without_byte_order_mark("\xEF\xBB\xBFone", "a pipe") == "one");
  CHECK_FAILS(gradus::without_byte_order_mark("\xFF\xFE", "a pipe"), bad_format, "a pipe", "UTF-16");

  CHECK(gradus::parse_json(R"({"b": 1, "a": 2})", "request").dump() == R"({"b":1,"a":2})");
  CHECK_FAILS(gradus::parse_json("{", "request"), bad_format, "request");
  CHECK_FAILS(gradus::parse_json(std::string(257, '['), "request"), limit_exceeded, "request", "256");
}

}  // namespace api_0_2
