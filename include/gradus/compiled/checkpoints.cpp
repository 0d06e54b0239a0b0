// Fetching a checkpoint, and reading its configs, weights and tokenizer, and packing it. They share one copy of the
// JSON parser.

#include <gradus/compiled/settings.hpp>

#include <gradus/generation/options/merging.ipp>
#include <gradus/generation/options/parsing.ipp>
#include <gradus/io/checkpoint.ipp>
#include <gradus/io/config_file.ipp>
#include <gradus/io/hub/progress_bar.ipp>
#include <gradus/io/hub/resolve.ipp>
#include <gradus/models/loading/decoder_config.ipp>
#include <gradus/models/loading/generation_config.ipp>
#include <gradus/models/loading/rope_config.ipp>
#include <gradus/models/loading/settings.ipp>
#include <gradus/models/loading/weight_source.ipp>
#include <gradus/models/packed/packing.ipp>
#include <gradus/text/stream_decoder.ipp>
#include <gradus/text/tiktoken.ipp>
#include <gradus/text/tokenizer.ipp>
