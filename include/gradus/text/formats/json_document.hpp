#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/io/json.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Many short strings in one buffer.
class string_list {
 public:
  void push_back(std::string_view text) {
    bytes_ += text;
    bounds_.push_back(static_cast<std::uint32_t>(bytes_.size()));
  }

  [[nodiscard]] std::size_t size() const { return bounds_.size() - 1; }

  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    return {bytes_.data() + bounds_[index], bounds_[index + 1] - bounds_[index]};
  }

 private:
  std::string bytes_;
  std::vector<std::uint32_t> bounds_{0};
};

/// A tokenizer.json with its two long lists kept flat: as a JSON tree they would take most of the loading time.
struct tokenizer_document {
  nlohmann::json tree;  ///< With `model.vocab` and `model.merges` left empty.
  string_list tokens;
  std::vector<double> numbers;  ///< For each token, its id in a BPE model or its score in a Unigram model.
  string_list merges;           ///< Left and right by turns.
};

/// Builds a `tokenizer_document` from the events of nlohmann's parser.
class tokenizer_document_builder {
  using json = nlohmann::json;

 public:
  explicit tokenizer_document_builder(tokenizer_document& document) : document_(document) {}

  bool null() { return add_to_tree(nullptr); }
  bool boolean(bool value) { return add_to_tree(value); }
  bool binary(json::binary_t& /*value*/) { return add_to_tree(nullptr); }
  bool number_integer(json::number_integer_t value) { return add_number(value); }
  bool number_unsigned(json::number_unsigned_t value) { return add_number(value); }
  bool number_float(double value, const std::string& /*text*/) { return add_number(value); }
  bool start_object(std::size_t /*size*/) { return open(json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    if (list_ == list::none) {
      key_ = name;
    } else {
      document_.tokens.push_back(name);
    }
    return true;
  }

  bool string(std::string& value) {
    if (list_ == list::none) return add_to_tree(std::move(value));
    if (list_ == list::merges && !in_pair_) return add_spaced_merge(value);
    expect(in_pair_ && (list_ == list::merges || pair_size_ == 0));
    (list_ == list::merges ? document_.merges : document_.tokens).push_back(value);
    ++pair_size_;
    return true;
  }

  [[noreturn]] static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const json::exception& error) {
    fail(failure_code::bad_format, "not valid JSON: ", reason_of(error));
  }

 private:
  enum class list { none, ids, scores, merges };

  void expect(bool holds) const {
    if (holds) return;
    if (list_ == list::merges) fail(failure_code::bad_format, "model.merges: every entry must be two tokens");
    fail(failure_code::bad_format, "model.vocab: every entry must be a token and a number");
  }

  json& next_place() {
    expect(list_ == list::none);
    if (open_.empty()) return document_.tree;
    return open_.back()->is_array() ? open_.back()->emplace_back() : (*open_.back())[key_];
  }

  bool add_to_tree(json value) {
    next_place() = std::move(value);
    return true;
  }

  template <class Number>
  bool add_number(Number value) {
    if (list_ == list::none) return add_to_tree(value);
    expect(list_ == list::ids || (list_ == list::scores && in_pair_ && pair_size_++ == 1));
    document_.numbers.push_back(static_cast<double>(value));
    return true;
  }

  bool add_spaced_merge(std::string_view merge) {
    if (merge.starts_with("#version")) return true;
    const std::size_t space = merge.find(' ');
    expect(space != std::string_view::npos && space == merge.rfind(' '));
    document_.merges.push_back(merge.substr(0, space));
    document_.merges.push_back(merge.substr(space + 1));
    return true;
  }

  bool open(json::value_t type) {
    const bool is_array = type == json::value_t::array;
    if (list_ != list::none) {
      expect(is_array && list_ != list::ids && !std::exchange(in_pair_, true));
      pair_size_ = 0;
      return true;
    }
    if (open_.size() == max_json_depth) {
      fail(failure_code::limit_exceeded, "the JSON is nested more than ", max_json_depth, " levels deep");
    }
    if (open_.size() == 1) in_model_ = key_ == "model" && !is_array;
    const bool is_model_member = open_.size() == 2 && in_model_;
    open_.push_back(&(next_place() = json(type)));
    if (is_model_member && key_ == "vocab") list_ = is_array ? list::scores : list::ids;
    if (is_model_member && key_ == "merges" && is_array) list_ = list::merges;
    return true;
  }

  bool close() {
    if (std::exchange(in_pair_, false)) {
      expect(pair_size_ == 2);
    } else {
      list_ = list::none;
      open_.pop_back();
    }
    return true;
  }

  tokenizer_document& document_;
  std::vector<json*> open_;
  std::string key_;
  bool in_model_ = false;
  list list_ = list::none;
  bool in_pair_ = false;
  int pair_size_ = 0;
};

inline tokenizer_document parse_tokenizer_document(std::string_view text) {
  tokenizer_document document;
  tokenizer_document_builder builder(document);
  nlohmann::json::sax_parse(text, &builder);
  return document;
}

}  // namespace gradus::detail
