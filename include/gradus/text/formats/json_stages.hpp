#pragma once

// The stages of a tokenizer.json round its model. Each is one step or a Sequence of them.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <utf8proc.h>

#include <gradus/text/basics/byte_spellings.hpp>
#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/pattern.hpp>
#include <gradus/text/formats/json_fields.hpp>
#include <gradus/text/parts/character_map.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

inline pattern read_pattern(const json_field& field) {
  if (field["Regex"].exists()) return {field["Regex"].text(), pattern_syntax::oniguruma};
  return {field["String"].short_text(), pattern_syntax::literal};
}

inline normalizer read_normalizer(const json_field& step) {
  const std::string_view type = step["type"].text();
  if (type == "NFC") return unicode_form(UTF8PROC_COMPOSE);
  if (type == "NFD") return unicode_form(UTF8PROC_DECOMPOSE);
  if (type == "NFKC") return unicode_form(UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  if (type == "NFKD") return unicode_form(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
  if (type == "Prepend") return prepend_text{step["prepend"].short_text()};
  if (type == "Replace") return replace_matches{read_pattern(step["pattern"]), step["content"].short_text()};
  if (type == "Strip") return strip_white_space{step["strip_left"].flag(), step["strip_right"].flag()};
  if (type == "Precompiled") {
    const json_field field = step["precompiled_charsmap"];
    const std::optional<std::string> blob = bytes_of_base64(field.text());
    if (!blob) field.reject("base64");
    return character_map(*blob);
  }
  step["type"].lack();
}

inline split_behavior read_split_behavior(const json_field& field) {
  if (field.text() == "Removed") return split_behavior::removed;
  if (field.text() == "Isolated") return split_behavior::isolated;
  if (field.text() == "MergedWithPrevious") return split_behavior::merged_with_previous;
  if (field.text() == "MergedWithNext") return split_behavior::merged_with_next;
  if (field.text() == "Contiguous") return split_behavior::contiguous;
  field.lack();
}

inline prepend_scheme read_prepend_scheme(const json_field& step) {
  const json_field scheme = step["prepend_scheme"];
  if (!step["add_prefix_space"].flag(true)) return prepend_scheme::never;  // The older spelling.
  if (!scheme.exists() || scheme.text() == "always") return prepend_scheme::always;
  if (scheme.text() == "first") return prepend_scheme::first;
  if (scheme.text() == "never") return prepend_scheme::never;
  scheme.lack();
}

inline pre_tokenizer read_pre_tokenizer(const json_field& step) {
  const std::string_view type = step["type"].text();
  const auto regex = [](std::string_view source) { return pattern(source, pattern_syntax::oniguruma); };
  if (type == "WhitespaceSplit") return split_at_white_space();
  if (type == "Digits") {
    return split_by_pattern{regex(step["individual_digits"].flag() ? R"(\p{N})" : R"(\p{N}+)"),
                            split_behavior::isolated};
  }
  if (type == "Split") {
    return split_by_pattern{read_pattern(step["pattern"]), read_split_behavior(step["behavior"]),
                            step["invert"].flag()};
  }
  if (type == "ByteLevel") {
    return byte_level{step["add_prefix_space"].flag(true),
                      step["use_regex"].flag(true) ? std::optional(regex(gpt2_pattern)) : std::nullopt};
  }
  if (type == "Metaspace") {
    return metaspace{step["replacement"].character(), read_prepend_scheme(step), step["split"].flag(true)};
  }
  step["type"].lack();
}

inline std::vector<pre_tokenizer> read_pre_tokenizers(const json_field& stage) {
  std::vector<pre_tokenizer> steps;
  bool spells_bytes = false;
  for (const json_field& step : stage.steps("pretokenizers")) {
    // Each ByteLevel can double the text.
    if (step["type"].text() == "ByteLevel" && std::exchange(spells_bytes, true)) step["type"].lack(" a second time");
    steps.push_back(read_pre_tokenizer(step));
  }
  return steps;
}

inline text_frame read_template(const json_field& step) {
  text_frame frame;
  int text_count = 0;
  for (const json_field& item : step["single"].elements()) {
    if (item["Sequence"].exists()) {
      ++text_count;
      continue;
    }
    std::vector<token_id>& side = text_count == 0 ? frame.before : frame.after;
    for (const json_field& id : step["special_tokens"][item["SpecialToken"]["id"].text()]["ids"].elements()) {
      side.push_back(id.count());
    }
    if (side.size() > max_frame_tokens) step["single"].reject(concat("at most ", max_frame_tokens, " tokens"));
  }
  if (text_count != 1) step["single"].reject("a list with one Sequence");
  return frame;
}

inline text_frame read_post_processor(const json_field& step) {
  const std::string_view type = step["type"].text();
  if (type == "ByteLevel") return {};  // It only adjusts offsets.
  if (type == "TemplateProcessing") return read_template(step);
  if (type == "RobertaProcessing" || type == "BertProcessing") {
    return {{step["cls"].element(1).count()}, {step["sep"].element(1).count()}};
  }
  step["type"].lack();
}

inline text_frame read_post_processors(const json_field& stage) {
  text_frame frame;
  for (const json_field& step : stage.steps("processors")) {
    const text_frame outer = read_post_processor(step);
    frame.before.insert(frame.before.begin(), outer.before.begin(), outer.before.end());
    frame.after.insert(frame.after.end(), outer.after.begin(), outer.after.end());
  }
  return frame;
}

/// Takes the steps in the one order that can be streamed: replacements in tokens, bytes, joining, then one Strip.
inline decoding_rules read_decoders(const json_field& stage) {
  using byte_form = decoding_rules::byte_form;
  enum phase { tokens, bytes, joined, stripped };
  decoding_rules rules;
  rules.join_with_spaces = !stage.exists();
  phase reached = tokens;
  for (const json_field& step : stage.steps("decoders")) {
    const std::string_view type = step["type"].text();
    const auto advance = [&](phase earliest, phase latest, phase next) {
      if (reached < earliest || reached > latest) step["type"].lack(" at this place among the decoders");
      reached = next;
    };
    if (type == "Replace") {
      advance(tokens, tokens, tokens);
      if (step["pattern"]["Regex"].exists()) step["pattern"]["Regex"].lack();
      const std::string content = step["content"].short_text();
      rules.replacements.push_back({step["pattern"]["String"].short_text(), content, content});
      if (rules.replacements.back().from.empty()) step["pattern"]["String"].lack();
    } else if (type == "Metaspace") {
      advance(tokens, tokens, tokens);
      const bool prepends = read_prepend_scheme(step) != prepend_scheme::never;
      rules.replacements.push_back({step["replacement"].character(), " ", prepends ? "" : " "});
    } else if (type == "ByteFallback") {
      advance(tokens, tokens, bytes);
      rules.bytes = byte_form::tokens;
    } else if (type == "ByteLevel") {
      advance(tokens, tokens, joined);
      rules.bytes = byte_form::letters;
    } else if (type == "Fuse") {
      advance(tokens, joined, joined);
    } else if (type == "Strip") {
      advance(joined, joined, stripped);
      if (step["stop"].count() != 0) step["stop"].lack();
      rules.stripped = step["content"].character();
      rules.strip_count = static_cast<std::size_t>(step["start"].count());
    } else {
      step["type"].lack();
    }
  }
  return rules;
}

}  // namespace gradus::detail::tokenizing
