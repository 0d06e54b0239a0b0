#pragma once

#include <gradus/compiled/instance.hpp>
#include <gradus/models.hpp>

// What is costly to compile and depends on the device alone, and the loop of `generate` for the default model.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and a type.
#define GRADUS_DEVICE_INSTANCES(keywords, Device)                          \
  namespace gradus {                                                       \
  keywords class beam_search<Device>;                                      \
  }                                                                        \
  namespace gradus::detail {                                               \
  GRADUS_INSTANCE(keywords, load_network<families::gpt2_network, Device>)  \
  GRADUS_INSTANCE(keywords, load_network<families::t5_network, Device>)    \
  GRADUS_INSTANCE(keywords, load_network<families::llama_network, Device>) \
  GRADUS_INSTANCE(keywords, load_network<families::bart_network, Device>)  \
  GRADUS_INSTANCE(keywords, processors_from<Device>)                       \
  GRADUS_INSTANCE(keywords, run_encoder<Device>)                           \
  GRADUS_INSTANCE(keywords, run_decoder<Device>)                           \
  GRADUS_INSTANCE(keywords, static_strategy_from<Device>)                  \
  GRADUS_INSTANCE(keywords, selection_from<any_selector<Device>>)          \
  GRADUS_INSTANCE(keywords, selection_from<any_ranker<Device>>)            \
  keywords class generation<auto_model<Device>, Device>;                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
