#pragma once

#include <string>
#include <string_view>

#include <gradus/models/loading/settings.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION activation activation_named(const config_file& settings, std::string_view key,
                                              std::string_view name) {
  if (name == "relu") return activation::relu;
  if (name == "gelu") return activation::gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") return activation::gelu_tanh;
  if (name == "silu" || name == "swish") return activation::silu;
  settings.unsupported(key);
}

GRADUS_DEFINITION activation activation_of(const config_file& settings, std::string_view key,
                                           std::string_view fallback) {
  return activation_named(settings, key, settings.get(key, std::string(fallback)));
}

GRADUS_DEFINITION index_t head_size_of(const config_file& settings, index_t hidden_size, std::string_view heads_key) {
  const index_t heads = settings.size(heads_key);
  if (hidden_size % heads != 0) settings.refuse(heads_key, concat("must divide the hidden size, ", hidden_size));
  return hidden_size / heads;
}

}  // namespace gradus::detail
