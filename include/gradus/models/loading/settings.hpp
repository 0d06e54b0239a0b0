#pragma once

// Keys that the configs of many families have, under various names.

#include <string_view>

#include <gradus/io/config_file.hpp>
#include <gradus/kernels/portable/layers/layers.hpp>

namespace gradus::detail {

activation activation_named(const config_file& settings, std::string_view key, std::string_view name);

activation activation_of(const config_file& settings, std::string_view key, std::string_view fallback);

index_t head_size_of(const config_file& settings, index_t hidden_size, std::string_view heads_key);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/settings.ipp>
#endif
