// What the options of GGUF files in 0.1.0 do.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <gradus/interop/llama_cpp.hpp>

#include "support/catch.hpp"

TEST_CASE("0.1: a GGUF file loads silently, and needs room for a row") {
  using gradus::gguf_model;
  const char* const file = std::getenv("GRADUS_TINY_GGUF");
  CHECK_FAILS(gguf_model::load(file, {.max_rows = 0}), invalid_argument, "max_rows");

  std::FILE* const log = std::tmpfile();
  REQUIRE(log != nullptr);
  const int standard_error = ::dup(STDERR_FILENO);
  ::dup2(::fileno(log), STDERR_FILENO);
  CHECK_NOTHROW(gguf_model::load(file, {.capture_log = true}));
  ::dup2(standard_error, STDERR_FILENO);
  ::close(standard_error);
  CHECK(::lseek(::fileno(log), 0, SEEK_END) == 0);
  std::fclose(log);
}
