// Usage: bench_llama_side GGUF THREADS flash|plain repacked|mapped, or with no arguments for its CPU features.
// See side.hpp. As in llama-bench, tokens are fed and not chosen, so choosing costs llama.cpp nothing here.

#include <algorithm>
#include <memory>
#include <stdexcept>

#include <llama.h>

#include "side.hpp"

namespace {

class llama_engine {
 public:
  llama_engine(const std::string& path, int threads, bool flash, bool repacked) {
    llama_model_params loading = llama_model_default_params();
    loading.use_extra_bufts = repacked;
    model_.reset(llama_model_load_from_file(path.c_str(), loading), llama_model_free);
    if (!model_) throw std::runtime_error(path + ": llama.cpp cannot load this");
    settings_.n_threads = settings_.n_threads_batch = threads;
    settings_.flash_attn_type = flash ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
  }

  void reserve(unsigned rows, unsigned positions) {
    settings_.n_ctx = settings_.n_batch = rows * positions;
    settings_.n_seq_max = rows;
    context_.reset();
    context_.reset(llama_init_from_model(model_.get(), settings_), llama_free);
    if (!context_) throw std::runtime_error("llama.cpp cannot make a context");
  }

  void read(const std::vector<side::token_list>& prompts, bool all_logits = false) {
    if (!context_) throw std::runtime_error("'reserve' must come first");
    llama_memory_clear(llama_get_memory(context_.get()), false);
    rows_ = static_cast<int>(prompts.size());
    length_ = 0;
    feed(prompts, all_logits);
  }

  void step(int count) {
    for (; count > 0; --count) feed(side::prompts(rows_, 1), false);
  }

  std::vector<float> logits(const side::token_list& ids) {
    read({ids}, true);
    const float* first = llama_get_logits(context_.get());
    return {first, first + ids.size() * llama_vocab_n_tokens(llama_model_get_vocab(model_.get()))};
  }

 private:
  void feed(const std::vector<side::token_list>& tokens, bool all_logits) {
    const auto count = static_cast<int>(tokens.front().size());
    llama_batch batch = llama_batch_init(rows_ * count, 0, 1);
    for (int& i = batch.n_tokens; i < rows_ * count; ++i) {
      batch.token[i] = tokens[i / count][i % count];
      batch.pos[i] = length_ + i % count;
      batch.n_seq_id[i] = 1;
      batch.seq_id[i][0] = i / count;
      batch.logits[i] = all_logits || i % count == count - 1 ? 1 : 0;
    }
    const int status = llama_decode(context_.get(), batch);
    llama_batch_free(batch);
    if (status != 0) throw std::runtime_error("llama_decode gave " + std::to_string(status));
    llama_synchronize(context_.get());
    length_ += count;
  }

  llama_context_params settings_ = llama_context_default_params();
  std::shared_ptr<llama_model> model_;
  std::shared_ptr<llama_context> context_;
  int rows_ = 0;
  int length_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  llama_log_set([](ggml_log_level /*level*/, const char* /*text*/, void* /*data*/) {}, nullptr);
  llama_backend_init();
  if (argc == 1) {
    std::cout << llama_print_system_info() << '\n';
    return 0;
  }
  llama_engine engine(arguments.at(1), std::stoi(arguments.at(2)), arguments.at(3) == "flash",
                      arguments.at(4) == "repacked");
  side::answer_lines(engine);
}
