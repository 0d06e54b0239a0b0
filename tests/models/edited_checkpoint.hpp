#pragma once

#include <functional>

#include "fixtures.hpp"

/// A copy of a tiny checkpoint, to be changed.
class edited_checkpoint : public support::scratch_folder {
 public:
  explicit edited_checkpoint(const std::string& name) : expected_(name) { std::filesystem::copy(tiny(name), path()); }

  void edit(const std::string& file, const json& patch) const {
    json values = detail::read_json_file(path() / file);
    values.merge_patch(patch);
    write(file, values.dump());
  }

  [[nodiscard]] std::string bytes(const std::string& file) const {
    return std::string(detail::mapped_file(path() / file).bytes());
  }

  /// Rewrites the weights. `change` gets the header and the data, and the header is then padded with `spaces`.
  void edit_weights(const std::function<void(json&, std::string&)>& change, std::size_t spaces = 0) const {
    const std::string file = bytes("model.safetensors");
    std::uint64_t length = 0;
    std::memcpy(&length, file.data(), 8);
    json header = json::parse(file.substr(8, length));
    std::string data = file.substr(8 + length);
    change(header, data);
    const std::string text = header.dump() + std::string(spaces, ' ');
    length = text.size();
    write("model.safetensors", std::string(reinterpret_cast<const char*>(&length), 8) + text + data);
  }

  void rename(const std::string& from, const std::string& to) const {
    edit_weights([&](json& header, std::string&) {
      for (const json old = std::exchange(header, json::object()); const auto& [name, entry] : old.items()) {
        header[name.starts_with(from) ? to + name.substr(from.size()) : name] = entry;
      }
    });
  }

  /// Adds a matrix with the rows of another in reverse.
  void add_reversed(const std::string& name, const std::string& source) const {
    edit_weights([&](json& header, std::string& data) {
      json entry = header[source];
      const auto [begin, end] = entry["data_offsets"].get<std::pair<std::size_t, std::size_t>>();
      const std::size_t row = (end - begin) / entry["shape"][0].get<std::size_t>();
      entry["data_offsets"] = {data.size(), data.size() + end - begin};
      for (std::size_t at = end; at > begin; at -= row) data += data.substr(at - row, row);
      header[name] = entry;
    });
  }

  /// Makes the changes that a line of variants.jsonl describes.
  void apply(const json& variant) const {
    const auto part = [&](const char* key) { return variant.value(key, json::object()); };
    json config = json::parse(bytes("config.json"));
    config.update(part("config"));
    for (const json& key : part("without")) config.erase(key.get<std::string>());
    write("config.json", config.dump());
    if (variant.contains("generation_config")) std::filesystem::remove(path() / "generation_config.json");
    if (!part("generation_config").empty()) write("generation_config.json", part("generation_config").dump());
    for (const json names = part("renamed"); const auto& [from, to] : names.items()) rename(from, to);
    for (const json names = part("added"); const auto& [name, source] : names.items())
      add_reversed(name + ".weight", source.get<std::string>() + ".weight");
  }

  [[nodiscard]] auto_model<cpu> load() const { return auto_model<cpu>::load(path()); }
  [[nodiscard]] float error() const { return largest_difference(expected_.logits_of(load()), expected_.logits); }

 private:
  reference_run expected_;
};
