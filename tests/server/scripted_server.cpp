// Usage: scripted_server TEMPLATE [MARKER]...

#include <iostream>

#include <gradus/input.hpp>
#include <gradus/server.hpp>

#include "scripted.hpp"

int main(int argc, char** argv) {
  const gradus::tokenizer words = scripted::tokenizer_with({argv + 2, argv + argc});
  const gradus::chat_template chat(gradus::read_text_file(argv[1]), {{"bos_token", ""}, {"eos_token", "</s>"}});
  gradus::server api(scripted::pipeline_with(chat, words), {.model_name = "model", .port = 0},
                     {.processor = scripted::follower(words)});
  std::cout << "http://127.0.0.1:" << api.port() << "/v1\n" << std::flush;
  api.run();
}
