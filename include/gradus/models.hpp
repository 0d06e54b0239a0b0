#pragma once

// Pretrained models from Hugging Face folders. Needs nlohmann/json as well: link gradus::text.

#include <gradus/generation.hpp>
#include <gradus/models/families/bart.hpp>
#include <gradus/models/families/gpt2.hpp>
#include <gradus/models/families/llama.hpp>
#include <gradus/models/families/t5.hpp>
#include <gradus/models/pretrained.hpp>
#include <gradus/nn.hpp>

namespace gradus {

template <known_device Device = cpu, pinned Sizes = pinned{}>
using gpt2 = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, detail::families::gpt2_network>;

/// T5 and Flan-T5.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using t5 = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, detail::families::t5_network>;

/// Llama 2 and 3, Mistral, SmolLM2, Qwen2, Qwen2.5 and Qwen3.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using llama = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, detail::families::llama_network>;

/// BART and Pegasus.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using bart = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, detail::families::bart_network>;

/// Whichever family config.json names. It takes longer to compile than one family does.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using auto_model = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, detail::families::gpt2_network,
                                                detail::families::t5_network, detail::families::llama_network,
                                                detail::families::bart_network>;

}  // namespace gradus
