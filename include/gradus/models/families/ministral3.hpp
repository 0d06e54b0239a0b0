#pragma once

#include <array>
#include <string>
#include <string_view>

#include <gradus/models/families/llama.hpp>

namespace gradus::families {

/// Ministral 3: Mistral with queries that grow past the length that it was first trained for. `mistral3` wraps this or
/// Mistral.
struct ministral3 {
  static constexpr auto model_types = std::to_array<std::string_view>({"ministral3", "mistral3"});

  template <class Device>
  static decoder<Device> read(const config_file& file, const weight_reader<Device>& weights) {
    const bool is_wrapped = file.get<std::string>("model_type") == "mistral3";
    const config_file inner = is_wrapped ? file.section("text_config") : file;
    const auto type = inner.get<std::string>("model_type", "mistral");
    if (type == "mistral") return llama::read(file, weights);
    if (type != "ministral3") inner.unsupported("model_type");

    const decoder_defaults defaults{.kv_heads = 8,
                                    .head_size = 128,
                                    .tied = is_wrapped,
                                    .epsilon = 1e-5F,
                                    .rope = {.max_positions = 262144, .needs_settings = true}};
    decoder_reader net(read_decoder_config(file, defaults), weights);
    const auto growth = rope_settings(inner).get<float>("llama_4_scaling_beta");
    const auto trained = static_cast<float>(rope_settings(inner).size("original_max_position_embeddings"));
    for (index_t i = 0; i < net.layers(); ++i) {
      const auto attention = net.attention(net.layer(i).at("self_attn"), {.window = net.config.window()});
      const auto scaled = [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
        const auto factors = log(floor(cast<float>(pass.batch.positions()) / trained) + 1) * growth + 1;
        auto heads = attention.project(x, pass);
        heads.queries = heads.queries * unsqueeze<nth<1>>(unsqueeze<nth<1>>(factors));
        return attention.output(attention.attend(heads, pass));
      };
      net.add(scaled, net.mlp(net.layer(i).at("mlp")));
    }
    return net.finish();
  }
};

}  // namespace gradus::families
