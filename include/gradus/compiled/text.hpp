#pragma once

#include <gradus/compiled/instance.hpp>
#include <gradus/grammar.hpp>
#include <gradus/hub.hpp>
#include <gradus/text.hpp>

// The entries to the large bodies of code that know no tensors.
#define GRADUS_TEXT_INSTANCES(keywords)               \
  namespace gradus::detail {                          \
  GRADUS_INSTANCE(keywords, tokenizing::load_codec<>) \
  GRADUS_INSTANCE(keywords, jinja::parse_program<>)   \
  GRADUS_INSTANCE(keywords, jinja::render_program<>)  \
  GRADUS_INSTANCE(keywords, compile_json_schema<>)    \
  GRADUS_INSTANCE(keywords, hub::find_snapshot<>)     \
  }
