#pragma once

// The families that `auto_model` knows without being told.

#include <mutex>
#include <vector>

#include <gradus/models/families/bart.hpp>
#include <gradus/models/families/gemma.hpp>
#include <gradus/models/families/gemma4.hpp>
#include <gradus/models/families/gpt2.hpp>
#include <gradus/models/families/gpt_neox.hpp>
#include <gradus/models/families/gpt_oss.hpp>
#include <gradus/models/families/granite.hpp>
#include <gradus/models/families/lfm2.hpp>
#include <gradus/models/families/llama.hpp>
#include <gradus/models/families/ministral3.hpp>
#include <gradus/models/families/mixtral.hpp>
#include <gradus/models/families/phi3.hpp>
#include <gradus/models/families/qwen3_5.hpp>
#include <gradus/models/families/qwen3_moe.hpp>
#include <gradus/models/families/smollm3.hpp>
#include <gradus/models/families/t5.hpp>
#include <gradus/models/family.hpp>
#include <gradus/types/linkage.hpp>

// GPT-2 stands apart, since the README's loop is built before the others are.
#define GRADUS_OTHER_FAMILIES(each)                                                                        \
  each(t5) each(bart) each(llama) each(ministral3) each(mixtral) each(qwen3_moe) each(qwen3_5) each(gemma) \
      each(gemma4) each(gpt_oss) each(phi3) each(smollm3) each(lfm2) each(granite) each(gpt_neox)

namespace gradus::detail {

#define GRADUS_DECLARE_FAMILY(name) GRADUS_COMPILED_FUNCTION(load_network, families::name)
GRADUS_DECLARE_FAMILY(gpt2)
GRADUS_OTHER_FAMILIES(GRADUS_DECLARE_FAMILY)
#undef GRADUS_DECLARE_FAMILY

/// Those that were registered, and then ours.
template <class Device>
std::vector<family_entry<Device>> all_families() {
  const std::lock_guard lock(family_registry<Device>::mutex);
  std::vector<family_entry<Device>> all = family_registry<Device>::entries;
#define GRADUS_LIST_FAMILY(name) all.push_back(entry_of<families::name, Device>());
  GRADUS_LIST_FAMILY(gpt2)
  GRADUS_OTHER_FAMILIES(GRADUS_LIST_FAMILY)
#undef GRADUS_LIST_FAMILY
  return all;
}

GRADUS_COMPILED_FUNCTION(all_families)

namespace exposed {
/// In place of a family: whichever config.json names.
struct any_family {};
}  // namespace exposed

}  // namespace gradus::detail
