#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <map>
#include <optional>
#include <queue>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/grammar/schema/key_order.hpp>
#include <gradus/grammar/schema/keyword_names.hpp>
#include <gradus/grammar/schema/wrapping.hpp>
#include <gradus/io/json.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// A schema's JSON: where its references lead, and where in it an error lies.
class schema_document {
 public:
  using json = nlohmann::json;

  schema_document(std::string_view text, bool is_strict) : whole_(parse_json(text, "json_schema")) {
    const unwrapped_schema inner = unwrap_schema(whole_);
    root_ = inner.schema;
    if (is_strict || inner.is_strict) order_.emplace(text, whole_);
  }
  schema_document(const schema_document&) = delete;
  schema_document& operator=(const schema_document&) = delete;

  [[nodiscard]] const json& root() const { return *root_; }
  [[nodiscard]] bool is_strict() const { return order_.has_value(); }

  /// The keys of an object as its text has them. None unless the reading is strict.
  [[nodiscard]] std::vector<std::string_view> declared_keys(const json& object) const {
    if (!order_) return {};
    std::vector<std::pair<std::size_t, std::string_view>> ranked;
    for (const auto& [key, value] : object.get_ref<const json::object_t&>())
      ranked.emplace_back(order_->rank_of(value), key);
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::string_view> keys(ranked.size());
    std::transform(ranked.begin(), ranked.end(), keys.begin(), [](const auto& each) { return each.second; });
    return keys;
  }

  /// Whether the root's `$schema` holds this text.
  [[nodiscard]] bool declares(std::string_view draft) const {
    const auto found = root_->find("$schema");
    return found != root_->end() && found->is_string() &&
           found->get_ref<const std::string&>().find(draft) != std::string::npos;
  }

  /// The message starts with the JSON pointer of `place`, which ends in the keyword at fault.
  template <class... Parts>
  [[noreturn]] void refuse(const json& place, failure_code code, const Parts&... parts) const {
    std::string pointer;
    find_pointer(whole_, place, pointer);
    fail(code, "json_schema: at #", pointer, ": ", parts...);
  }

  /// What the value of a `$ref` refers to.
  const json& resolve(const json& reference) {
    if (!reference.is_string()) refuse(reference, failure_code::bad_format, "`$ref` must be a string");
    if (resources_.empty()) index();
    const auto base = bases_.find(&reference);
    const std::string uri = join(base == bases_.end() ? "" : base->second, reference.get_ref<const std::string&>());
    const std::size_t mark = std::min(uri.find('#'), uri.size());
    const std::string_view fragment = std::string_view(uri).substr(std::min(mark + 1, uri.size()));
    const bool is_pointer = fragment.empty() || fragment.starts_with('/');

    if (!resources_.contains(uri.substr(0, mark))) {
      refuse(reference, failure_code::unsupported, "`$ref` leads outside the schema, to ", reference.dump());
    }
    const auto resource = resources_.find(is_pointer ? uri.substr(0, mark) : uri);
    const json* target = resource == resources_.end() ? nullptr : resource->second;
    if (is_pointer) target = follow(target, unescaped(fragment));
    // Generated schemas often give every part an id, and still mean the root by `#`.
    if (target == nullptr && is_pointer) target = follow(root_, unescaped(fragment));
    if (target == nullptr) refuse(reference, failure_code::bad_format, "`$ref` finds nothing at ", reference.dump());
    return *target;
  }

 private:
  static constexpr std::size_t max_id_bytes = 2048;  // Each id, anchor and reference below one repeats it.

  static bool find_pointer(const json& from, const json& place, std::string& pointer) {
    if (&from == &place) return true;
    if (!from.is_structured()) return false;
    for (const auto& child : from.items()) {
      if (!find_pointer(child.value(), place, pointer)) continue;
      std::string step = "/";
      for (const char c : child.key()) step += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
      pointer.insert(0, step);
      return true;
    }
    return false;
  }

  /// Parts that the standard does not take for schemas, each with its base.
  using side_parts = std::queue<std::pair<const json*, std::string_view>>;

  /// Finds ids, anchors and the base of each reference. Documents do keep schemas under keywords of their own, and
  /// refer to them. So ids there are found too, but last, and never hide one that the standard knows.
  void index() {
    resources_.emplace("", root_);
    side_parts later;
    for (later.emplace(root_, ""); !later.empty(); later.pop())
      index(*later.front().first, later.front().second, later);
  }

  void index(const json& node, std::string_view base, side_parts& later) {
    if (node.is_array()) {
      for (const json& item : node) index(item, base, later);
    }
    if (!node.is_object()) return;
    const auto text_of = [&](const char* keyword) -> const std::string* {
      const auto found = node.find(keyword);
      return found == node.end() ? nullptr : found->get_ptr<const std::string*>();
    };
    const std::string* id = text_of("$id") != nullptr ? text_of("$id") : text_of("id");
    // After draft 4, `id` is an unknown keyword too.
    if (id != nullptr && text_of("$id") == nullptr && &node != later.front().first && !declares("/draft-04/")) {
      later.emplace(&node, base);
      return;
    }
    // Up to draft 7, an id beside a reference does not count.
    if (id != nullptr && (&node == root_ || text_of("$ref") == nullptr || !declares("json-schema.org/draft-0"))) {
      std::string uri = join(base, *id);
      if (uri.size() > max_id_bytes) {
        refuse(node, failure_code::limit_exceeded, "an id is longer than ", max_id_bytes, " bytes");
      }
      if (uri.ends_with('#')) uri.pop_back();
      const std::string_view stored = resources_.emplace(std::move(uri), &node).first->first;
      base = resources_.emplace(stored.substr(0, stored.find('#')), &node).first->first;
    }
    if (const std::string* anchor = text_of("$anchor")) resources_.emplace(concat(base, '#', *anchor), &node);
    for (const auto& [key, value] : node.get_ref<const json::object_t&>()) {
      if (key == "$ref" && !base.empty()) bases_.emplace(&value, base);
      if (!value.is_structured()) continue;
      if (holds_named_schemas(key)) {
        for (const json& schema : value) index(schema, base, later);
      } else if (holds_schemas(key)) {
        index(value, base, later);
      } else if (key != "enum" && key != "const" && key != "default" && key != "examples") {
        later.emplace(&value, base);
      }
    }
  }

  /// Resolves a URI reference.
  static std::string join(std::string_view base, std::string_view reference) {
    if (reference.empty() || reference.starts_with('#')) return concat(base, reference);
    if (reference.find(':') < reference.find_first_of("/#")) return std::string(reference);
    const std::size_t scheme = base.find("://");
    const std::size_t path = scheme == std::string_view::npos ? 0 : std::min(base.find('/', scheme + 3), base.size());
    if (reference.starts_with('/')) return concat(base.substr(0, path), reference);
    const auto folder_of = [path](std::string_view uri) {
      const std::size_t slash = uri.rfind('/');
      return uri.substr(0, slash == std::string_view::npos ? 0 : std::max(slash, path));
    };
    for (base = folder_of(base); reference.starts_with("./") || reference.starts_with("../");) {
      if (reference.starts_with("../")) base = folder_of(base);
      reference.remove_prefix(reference.find('/') + 1);
    }
    return concat(base, base.empty() ? "" : "/", reference);
  }

  static std::string unescaped(std::string_view fragment) {
    std::string text;
    for (std::size_t i = 0; i < fragment.size(); ++i) {
      unsigned char byte = 0;
      const char* digits = fragment.data() + i + 1;
      const bool is_escape = fragment[i] == '%' && i + 2 < fragment.size() &&
                             std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      text += is_escape ? static_cast<char>(byte) : fragment[i];
      i += is_escape ? 2 : 0;
    }
    return text;
  }

  static const json* follow(const json* from, const std::string& pointer) {
    try {
      return &from->at(json::json_pointer(pointer));
    } catch (const json::exception&) {
      return nullptr;
    }
  }

  json whole_;
  const json* root_ = nullptr;
  std::optional<key_order> order_;
  std::map<std::string, const json*> resources_;
  std::map<const json*, std::string_view> bases_;
};

}  // namespace gradus::detail
