// Reading a config.json, for a family of your own.

#include <gradus/models.hpp>

#include "support/files.hpp"
#include "tables.hpp"

namespace api_0_2::config_files {

using namespace tables;

using numbers = std::vector<double>;

inline config_file config_of(const std::string& text) {
  const support::scratch_folder folder;
  return config_file(folder.write("config.json", text));
}

TEST_CASE("0.2: a config file") {
  const config_file file = config_of(R"({"names": ["a", "b"], "size": 3, "unset": null})");
  CHECK((file.path().filename() == "config.json" && file.strings("names") == std::vector<std::string>{"a", "b"}));
  const std::vector<config_file::entry> entries = file.entries();
  CHECK((entries.size() == 2 && entries[1].key == "size" && entries[1].json == "3"));
  CHECK((file.get("size", 5) == 3 && file.get("unset", 5) == 5 && file.size("size", 5) == 3 &&
         file.size("other", 5) == 5));
  CHECK_FAILS(file.refuse("size", "must be even"), bad_format, "config.json", "size", "must be even");
  CHECK_FAILS(file.refuse("size", "is too large", failure_code::limit_exceeded), limit_exceeded);
  CHECK_FAILS(file.unsupported("names"), unsupported, "names");
}

TEST_CASE("0.2: a decoder's config, with a family's defaults and keys") {
  const std::string sizes = R"({"model_type": "own", "hidden_size": 8, "inner": 5, "num_hidden_layers": 2)";
  decoder_defaults defaults{.vocab_size = 7,
                            .heads = 4,
                            .kv_heads = 2,
                            .head_size = 6,
                            .tied = true,
                            .epsilon = 0.5,
                            .epsilon_key = "eps",
                            .activation = "relu",
                            .activation_key = "act",
                            .intermediate_key = "inner",
                            .rope = {.max_positions = 99}};
  const auto second = [](index_t layer) { return layer == 1; };
  const decoder_config bare = read_decoder_config(config_of(sizes + "}"), defaults);
  CHECK((bare.sizes.vocab_size == 7 && bare.sizes.heads == 4 && bare.sizes.kv_heads == 2 && bare.sizes.head_size == 6));
  CHECK((bare.sizes.intermediate_size == 5 && bare.sizes.tie_word_embeddings && !bare.sizes.length_scaling));
  CHECK((bare.epsilon == 0.5 && bare.function == activation::relu && bare.rope.max_positions == 99));
  CHECK((bare.window() == 0 && bare.window(9) == 9 && bare.layers_of_type("conv", second) == std::vector{false, true}));

  const config_file full = config_of(R"({"model_type": "wrapper", "text_config": )" + sizes + R"(,
      "eps": 0.25, "act": "silu", "sliding_window": 3, "layer_types": ["conv", "full_attention"],
      "rope_scaling": {"rope_type": "dynamic", "factor": 2}, "per_layer_config": {"0": {}}}})");
  CHECK_FAILS(read_decoder_config(full, defaults), unsupported, "per_layer_config");
  defaults.reads_per_layer_config = true;
  const decoder_config given = read_decoder_config(full, defaults);
  CHECK((given.epsilon == 0.25 && given.function == activation::silu && given.settings.has("eps")));
  CHECK((given.window(9) == 3 && given.layers_of_type("conv", second) == std::vector{true, false}));
  const length_scaling scaling = given.sizes.length_scaling.value();
  CHECK((scaling.length == 99 && !scaling.rereads && given.rope.dynamic_factor == 2));
}

TEST_CASE("0.2: the settings of rotary positions") {
  // Where n features turn, pair i has the frequency theta ^ (-2i / n).
  const auto frequencies = [](const std::string& text, const rope_defaults& defaults) {
    return read_rope_config(config_of(text), 4, defaults).frequencies;
  };
  CHECK(frequencies("{}", {.theta = 4}) == numbers{1, 0.5});
  CHECK(frequencies(R"({"base": 16})", {.theta_key = "base"}) == numbers{1, 0.25});
  CHECK(frequencies("{}", {.partial_rotary_factor = 0.5}) == numbers{1});
  CHECK(frequencies(R"({"part": 0.5})", {.partial_rotary_factor = 1, .partial_rotary_factor_key = "part"}) ==
        numbers{1});
  CHECK(frequencies(R"({"rope_parameters": {"local": {"rope_theta": 16}}})", {.layer_type = "local"}) ==
        numbers{1, 0.25});
  const std::string halved = R"({"rope_scaling": {"rope_type": "linear", "factor": 2}})";
  CHECK(frequencies(halved, {.theta = 4}) == numbers{0.5, 0.25});
  CHECK(frequencies(halved, {.theta = 4, .takes_rope_scaling = false}) == numbers{1, 0.5});
  CHECK_FAILS(frequencies("{}", {.needs_settings = true}), bad_format);

  // LongRoPE's magnitude is the root of 1 + log(64 / 4) / log(4).
  const rope_config rope = read_rope_config(
      config_of(R"({"rope_scaling": {"rope_type": "longrope", "short_factor": [1, 2], "long_factor": [2, 4]}})"), 4,
      {.theta = 4, .max_positions = 64, .original_max_positions = 4});
  CHECK((rope.frequencies == numbers{1, 0.25} && rope.long_frequencies == numbers{0.5, 0.125}));
  CHECK((rope.frequencies_at(4) == rope.frequencies && rope.frequencies_at(5) == rope.long_frequencies));
  CHECK((rope.magnitude == Approx(std::sqrt(3)) && rope.max_positions == 64));
}

}  // namespace api_0_2::config_files
