#pragma once

#include <filesystem>

#include <gradus/generation/model/concepts.hpp>
#include <gradus/generation/options/options.hpp>
#include <gradus/io/config_file.hpp>

namespace gradus {
namespace detail {

struct generation_defaults {
  generation_options options;
  special_token_ids special;
  token_id decoder_start = 0;
};

/// generation_config.json, or config.json in checkpoints from before there was one.
generation_defaults read_generation_defaults(const config_file& config, index_t vocab_size, bool with_options,
                                             bool needs_start);

}  // namespace detail

/// The options in a generation_config.json. A key that would change transformers' tokens and that gradus lacks is an
/// error.
generation_options read_generation_config(const std::filesystem::path& path);

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/generation_config.ipp>
#endif
