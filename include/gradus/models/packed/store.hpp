#pragma once

// Weights from a packed model. Its matrices are used where they lie in the mapped file.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include <gradus/io/adapter.hpp>
#include <gradus/io/safetensors.hpp>
#include <gradus/kernels/weights/mxfp4.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/models/loading/options.hpp>
#include <gradus/models/packed/format.hpp>

namespace gradus::detail {

class packed_store final : public weight_store {
 public:
  [[nodiscard]] static bool is_packed(const checkpoint& files) {
    return files.only_file() != nullptr && files.only_file()->metadata(packed_format::version_key).has_value();
  }

  packed_store(checkpoint files, const load_options& options)
      : files_(std::move(files)), file_(*files_.only_file()), mapping_(file_.map()) {
    if (const std::string version = text_of(packed_format::version_key); version != packed_format::version) {
      fail(failure_code::unsupported, file_.path(), ": it is packed in version ", version,
           " of the format, and this release of gradus reads version ", packed_format::version);
    }
    if (!options.adapter.empty() || has_adapter([&](std::string_view file) { return exists(files_.folder() / file); }))
      fail(failure_code::unsupported, files_.folder(), ": a packed model takes no adapter; give that to pack instead");
    weights_ = text_of(packed_format::weights_key);
    matrices_ = parse_json(text_of(packed_format::matrices_key), file_.path());
    ties_ = parse_json(text_of(packed_format::ties_key), file_.path());
    const nlohmann::json names = parse_json(text_of(packed_format::names_key), file_.path());
    if (!matrices_.is_object()) refuse(packed_format::matrices_key, " is not an object");
    if (!ties_.is_object()) refuse(packed_format::ties_key, " is not an object");
    if (!names.is_array() ||
        !std::all_of(names.begin(), names.end(), [](const auto& name) { return name.is_string(); }))
      refuse(packed_format::names_key, " is not a list of names");
    names_ = names.get<std::set<std::string>>();
    mapping_.prefer_huge_pages();
  }

  [[nodiscard]] const checkpoint& files() const override { return files_; }
  [[nodiscard]] bool has(const std::string& name) const override { return names_.contains(name); }
  [[nodiscard]] bool adapts(const std::string& /*name*/) const override { return false; }

  [[nodiscard]] array floats(const std::string& name, const extents& sizes) override {
    require(name, dtype::f32, sizes);
    return file_.read(name);
  }

  [[nodiscard]] packed_weights matrix(const matrix_request& request) override {
    const std::string name = packed_format::tensor_of(request);
    packed_weights packed = described(name, request);
    require(name, dtype_of<std::uint8_t>, {packed.bytes});
    if (file_.offset_of(name) % 64 != 0) refuse("tensor ", name, " does not begin at a multiple of 64 bytes");
    const auto bytes = std::as_bytes(std::span(mapping_.bytes().substr(file_.offset_of(name), packed.bytes)));
    packed.memory = storage(mapping_.owner());
    packed.data = bytes.data();
    return weights_on(request.device, std::move(packed));
  }

  [[nodiscard]] bool same_tables(const std::string& name, bool tied, const std::string& other,
                                 const extents& /*sizes*/) override {
    return name == other || ((tied || has(name)) && ties_.contains(name) && ties_.at(name) == other);
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(failure_code::bad_format, file_.path(), ": ", parts...);
  }

  [[nodiscard]] std::string text_of(const char* key) const {
    const std::optional<std::string> text = file_.metadata(key);
    if (!text) refuse("its metadata lack ", key);
    return *text;
  }

  void require(const std::string& name, dtype type, const extents& sizes) const {
    const array found = file_.describe(name);
    if (found.type != type) refuse("tensor ", name, " holds ", found.type, ", not ", type);
    if (found.sizes != sizes)
      fail(failure_code::shape_mismatch, file_.path(), ": tensor ", name, " has shape ", found.sizes,
           ", but config.json implies ", sizes);
  }

  /// All of a matrix but its data.
  [[nodiscard]] packed_weights described(const std::string& name, const matrix_request& request) const {
    const auto entry = matrices_.find(name);
    if (entry == matrices_.end()) fail(failure_code::not_found, file_.path(), ": there is no matrix named ", name);
    if (!entry->contains("format") || !entry->contains("shape")) refuse("matrix ", name, " has no format or no shape");
    if (const nlohmann::json wanted = packed_format::shape_of(request); entry->at("shape") != wanted) {
      fail(failure_code::shape_mismatch, file_.path(), ": matrix ", name, " is ", entry->at("shape").dump(),
           ", but config.json implies ", wanted.dump());
    }
    packed_weights packed{.memory = {}, .inputs = request.inputs};
    for (const matrix_request::part& part : request.parts) packed.outputs += part.outputs;
    const std::string format = entry->at("format").is_string() ? entry->at("format").get<std::string>() : "";
    if (format == packed_format::mxfp4 && request.stacked) {
      packed.is_mxfp4 = true;
      packed.bytes = packed.as<mxfp4_block>().bytes();
      return packed;
    }
    const auto* known = std::find_if(packed_format::formats.begin() + 1, packed_format::formats.end(),
                                     [&](const auto& each) { return each.first == format; });
    if (known == packed_format::formats.end())
      refuse("matrix ", name, " has the unknown format ", entry->at("format").dump());
    packed.format = known->second;
    if (request.format != weight_format::stored && request.format != packed.format) {
      fail(failure_code::unsupported, files_.folder(), ": it is packed with weights ", weights_,
           ", and cannot be held as anything else, so leave out the options weights and activations");
    }
    with_block_type(packed.format, [&]<class Block>() { packed.bytes = packed.as<Block>().bytes(); });
    return packed;
  }

  checkpoint files_;
  const safetensors_file& file_;
  mapped_file mapping_;
  std::string weights_;
  nlohmann::json matrices_, ties_;
  std::set<std::string> names_;
};

}  // namespace gradus::detail
