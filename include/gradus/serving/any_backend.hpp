#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <gradus/serving/contract.hpp>

namespace gradus {

/// One handle over any span backend, whatever its model. Copies share the backend, which the last one destroys.
class any_backend {
 public:
  /// Takes over a backend.
  template <class Backend>
    requires(!std::same_as<Backend, any_backend> && span_backend<Backend>)
  any_backend(Backend backend) : backend_(std::make_shared<holder<Backend>>(std::move(backend))) {}

  /// See `span_backend`.
  [[nodiscard]] result<std::size_t> generate(std::span<const token_id> input, std::span<token_id> output,
                                             const generation_params& generation = {},
                                             const sampling_params& sampling = {},
                                             const token_callback& callback = {}) const noexcept {
    return backend_->generate(input, output, generation, sampling, callback);
  }

  /// Calls the backend's member of this name, if it has one.
  void shutdown() const { backend_->shutdown(); }

 private:
  struct interface {
    virtual ~interface() = default;
    [[nodiscard]] virtual result<std::size_t> generate(std::span<const token_id> input, std::span<token_id> output,
                                                       const generation_params& generation,
                                                       const sampling_params& sampling,
                                                       const token_callback& callback) const noexcept = 0;
    virtual void shutdown() = 0;
  };

  template <class Backend>
  struct holder final : interface {
    Backend backend;

    explicit holder(Backend held) : backend(std::move(held)) {}
    [[nodiscard]] result<std::size_t> generate(std::span<const token_id> input, std::span<token_id> output,
                                               const generation_params& generation, const sampling_params& sampling,
                                               const token_callback& callback) const noexcept override {
      return backend.generate(input, output, generation, sampling, callback);
    }
    void shutdown() override {
      if constexpr (requires { backend.shutdown(); }) backend.shutdown();
    }
  };

  std::shared_ptr<interface> backend_;
};

}  // namespace gradus
