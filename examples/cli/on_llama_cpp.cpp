// The one file that differs between a program that reads GGUF files and one that does not.

#include "gguf.hpp"

#ifdef GRADUS_CLI_WITH_LLAMA_CPP

#include <algorithm>

#include <gradus/interop/llama_cpp.hpp>

#include "device_engine.hpp"

std::unique_ptr<cli::engine> cli::load_gguf_engine(const arguments& given, bool f16_cache) {
  using gradus::gguf_model;
  // Beside the batch there must be room for its beams and for kept prefixes.
  const gradus::gguf_options options{
      .cache_tokens = given.gguf_cache_tokens,
      .max_rows = std::clamp<gradus::index_t>(4 * std::int64_t(given.batch_size), 64, 256),
      .cache = f16_cache ? gradus::cache_format::f16 : gradus::cache_format::f32};
  const auto open = [options](const std::string& path) {
    const auto model = gguf_model::load(path, options);
    return gradus::pipeline<gguf_model>(model, model.tokenizer(), [model] { return model.chat_template(); });
  };
  return std::make_unique<model_engine<gguf_model>>(given.model, open);
}

#else

#include <stdexcept>

std::unique_ptr<cli::engine> cli::load_gguf_engine(const arguments& given, bool /*f16_cache*/) {
  throw std::runtime_error(given.model +
                           ": this is a GGUF file, and this gradus was built without llama.cpp, which runs those. Give "
                           "--model the Hub name or the folder of the model's safetensors checkpoint; --weights q4 "
                           "makes it about as small. Or install llama.cpp, and build gradus with "
                           "-DGRADUS_WITH_LLAMA_CPP=ON -DGRADUS_CLI_READS_GGUF=ON");
}

#endif
