#pragma once

// Pretrained models from Hugging Face folders, and the parts for adding a family of them. Needs nlohmann/json as well:
// link gradus::text.

#include <gradus/generation.hpp>
#include <gradus/models/pretrained.hpp>
#include <gradus/nn.hpp>

namespace gradus {

/// A model of one family: any in `families`, or your own. Make one with `load(folder)`.
template <class Family, known_device Device = cpu, pinned Sizes = pinned{}>
using pretrained = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, Family>;

/// A model of whichever family config.json names, ours or one that was registered. Make one with `load(folder)`. It
/// takes longer to compile than one family does.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using auto_model = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, detail::exposed::any_family>;

/// GPT-2.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using gpt2 = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, families::gpt2>;

/// T5 and Flan-T5.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using t5 = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, families::t5>;

/// Llama 2 and 3, Mistral, SmolLM2, Qwen2, Qwen2.5 and Qwen3.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using llama = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, families::llama>;

/// BART and Pegasus.
template <known_device Device = cpu, pinned Sizes = pinned{}>
using bart = detail::exposed::basic_model<Device, Sizes.vocab, Sizes.embed, families::bart>;

}  // namespace gradus
