// A row of tokens with its cache, for decoding loops that are written in Python.

#include <algorithm>
#include <array>
#include <optional>
#include <stop_token>
#include <utility>

#include "bindings.hpp"

namespace native {
namespace {

/// The model reads appended tokens only when logits are wanted, so a run of them costs one pass. Python checks the
/// arguments, and lets one thread in at a time.
class decoding_state {
 public:
  decoding_state(const pipeline& speaker, token_ids prompt, index_t threads, const std::stop_source& cancel)
      : model_(speaker.model()), prompt_(std::move(prompt)), threads_(threads) {
    ids_ = to_vector(model_.start({prompt_}).tokens.tokens());
    read(cancel.get_token());
  }

  /// Forks would each read what is still unread. For one token, that costs them no further pass.
  [[nodiscard]] decoding_state fork() {
    if (std::ssize(ids_) > length_read() + 1) read();
    return *this;
  }

  [[nodiscard]] const token_ids& ids() const noexcept { return ids_; }

  [[nodiscard]] std::vector<float> logits() {
    if (!logits_ || length_read() < std::ssize(ids_)) read();
    return to_vector(logits_.value());
  }

  void append(const token_ids& ids) { ids_.insert(ids_.end(), ids.begin(), ids.end()); }

  void truncate(index_t length) {
    ids_.resize(length);
    const bool cuts_prompt = !model_.config().is_encoder_decoder && length < std::ssize(prompt_);
    if (cuts_prompt) prompt_.resize(length);
    // Such positions were turned by the length of the whole prompt.
    if (const auto scaling = model_.config().length_scaling; cuts_prompt && scaling && !scaling->rereads)
      input_.reset();
    if (!input_ || length >= length_read()) return;

    if (cuts_prompt) input_->tokens = {prompt_};
    input_->tokens.truncate(std::array{length});
    logits_.reset();
  }

  decoding_state(decoding_state&&) noexcept = default;
  decoding_state& operator=(const decoding_state&) = delete;
  decoding_state& operator=(decoding_state&&) = delete;
  ~decoding_state() = default;

 private:
  using model = gradus::auto_model<>;

  decoding_state(const decoding_state& other)
      : model_(other.model_),
        prompt_(other.prompt_),
        ids_(other.ids_),
        threads_(other.threads_),
        logits_(other.logits_) {
    if (other.input_) input_ = model::input{other.input_->tokens, other.input_->state.fork()};
  }

  [[nodiscard]] index_t length_read() const { return input_ ? input_->tokens.length(0) : 0; }

  /// A call that fails takes the cache with it, and the next one starts afresh.
  void read(const std::stop_token& cancel = {}) {
    const gradus::thread_count own_threads(threads_);
    logits_.reset();
    model::input input = input_ ? std::move(*input_) : model_.start({prompt_});
    input_.reset();
    // The last token is always read, for its logits.
    input.state.truncate(std::array{std::min(input.tokens.length(0), std::ssize(ids_) - 1)});
    for (index_t i = input.tokens.length(0); i < std::ssize(ids_); ++i)
      input.tokens.append(gradus::full<gradus::per_batch<gradus::token_id>>({1}, ids_[i]));
    auto output = model_(std::move(input), {.cancel = cancel});
    input_ = model::input{std::move(output.tokens), std::move(output.state)};
    logits_ = std::move(output.logits);
  }

  model model_;
  token_ids prompt_;
  token_ids ids_;  ///< What the decoder reads: the prompt, or with an encoder a start token, and what was appended.
  index_t threads_;
  std::optional<model::input> input_;
  std::optional<model::logits> logits_;  ///< Those after the last token of `input_`.
};

}  // namespace

void bind_state(nb::module_& module) {
  nb::class_<decoding_state>(module, "State")
      .def(nb::init<const pipeline&, token_ids, index_t, const std::stop_source&>(), "pipeline"_a, "prompt"_a,
           "threads"_a, "cancellation"_a, without_gil())
      .def("fork", &decoding_state::fork, without_gil())
      .def("ids", &decoding_state::ids)
      .def("length", [](const decoding_state& self) { return self.ids().size(); })
      .def("append", &decoding_state::append, "ids"_a)
      .def("truncate", &decoding_state::truncate, "length"_a)
      .def("logits", [](decoding_state& self) {
        const std::vector<float> values = [&] {
          const library_call released;
          return self.logits();
        }();
        return nb::bytearray(values.data(), values.size() * sizeof(float));
      });
}

}  // namespace native
