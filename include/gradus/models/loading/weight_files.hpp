#pragma once

// A checkpoint's tensors as a model means them: FP8 times its scales, and with an adapter merged in.

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include <gradus/models/loading/lora.hpp>
#include <gradus/models/loading/options.hpp>
#include <gradus/models/loading/settings.hpp>

namespace gradus::detail {

/// A tensor that is still in its file, or one of the matrices that it stacks.
class stored_tensor {
 public:
  stored_tensor(const safetensors_file& file, std::string name)
      : file_(&file), name_(std::move(name)), layout_(file.describe(name_)) {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const array& layout() const noexcept { return layout_; }
  [[nodiscard]] bool is_fp8() const { return file_->is_fp8(name_); }
  [[nodiscard]] index_t row_bytes() const { return layout_.strides[0] * size_in_bytes(layout_.type); }

  /// Its place among those of its stack, if it has one.
  [[nodiscard]] std::optional<index_t> place() const noexcept { return place_; }

  [[nodiscard]] stored_tensor operator[](index_t place) const {
    stored_tensor part = *this;
    part.place_ = place;
    part.layout_ = without_axis(layout_, 0);
    return part;
  }

  [[nodiscard]] array read() const {
    array whole = allocate(layout_.type, cpu::id, layout_.sizes);
    file_->read(name_, first_byte(), whole.bytes(), whole.data);
    return whole;
  }

  void read_rows(index_t first, index_t count, std::byte* out) const {
    file_->read(name_, first_byte() + first * row_bytes(), count * row_bytes(), out);
  }

 private:
  [[nodiscard]] index_t first_byte() const { return place_.value_or(0) * layout_.bytes(); }

  const safetensors_file* file_;
  std::string name_;
  array layout_;
  std::optional<index_t> place_;
};

class weight_files {
 public:
  weight_files(checkpoint base, const load_options& options)
      : base_(std::move(base)), quantization_(read_model_config(base_.folder()).section("quantization_config")) {
    const std::filesystem::path& folder = base_.folder();
    const bool is_beside = has_adapter([&](std::string_view file) { return exists(folder / file); });
    if (is_beside && !options.adapter.empty() && !equivalent(folder, options.adapter))
      fail(failure_code::unsupported, folder, ": there is an adapter beside the model, so no other can be given");
    if (is_beside || !options.adapter.empty()) adapter_.emplace(is_beside ? folder : options.adapter, base_);
  }

  [[nodiscard]] const checkpoint& base() const noexcept { return base_; }
  [[nodiscard]] bool adapts(std::string_view name) const { return adapter_ && adapter_->changes(name); }

  /// A tensor of floats, or with `bytes` one of those.
  [[nodiscard]] stored_tensor find(const std::string& name, const extents& sizes, bool bytes = false) const {
    stored_tensor found(base_.file_of(name), name);
    const array& source = found.layout();
    if (bytes ? source.type != dtype_of<std::uint8_t>
              : !elements::floating_point::contains(source.type) && !found.is_fp8())
      fail(failure_code::unsupported, base_.folder(), ": tensor ", name, " holds ", source.type, ", not ",
           bytes ? "bytes" : "floats");
    if (source.sizes != sizes) {
      fail(failure_code::shape_mismatch, base_.folder(), ": tensor ", name, " has shape ", source.sizes,
           ", but config.json implies ", sizes);
    }
    return found;
  }

  /// `name` is what an adapter calls it. `transposed` says that a matrix is [inputs, outputs].
  [[nodiscard]] array floats(const stored_tensor& stored, std::string_view name, bool transposed = false) const {
    array result = stored.is_fp8() ? scaled(stored) : widened(stored);
    if (adapter_) adapter_->apply(name, result, transposed);
    return result;
  }

 private:
  static array widened(const stored_tensor& stored) {
    array result = allocate(dtype::f32, cpu::id, stored.layout().sizes);
    widen_into(stored.read(), result.as<float>());
    return result;
  }

  /// FP8 has one scale for a matrix, or one for each block of it.
  [[nodiscard]] array scaled(const stored_tensor& stored) const {
    const std::string name = stored.name() + "_scale_inv";
    const stored_tensor all(base_.file_of(name), name);
    const bool is_stacked = stored.place() && all.layout().rank() > 0;
    if (stored.layout().rank() != 2 || !elements::floating_point::contains(all.layout().type) ||
        (is_stacked && all.layout().sizes[0] <= *stored.place()))
      fail(failure_code::unsupported, base_.folder(), ": tensor ", name, " is not floats that scale a matrix");
    const array scales = widened(is_stacked ? all[*stored.place()] : all);

    const index_t rows = stored.layout().sizes[0];
    const index_t columns = stored.layout().sizes[1];
    const auto [height, width] = scales.count() == 1 ? std::pair{rows, columns} : block_sizes();
    if (const extents grid{divide_up(rows, height), divide_up(columns, width)};
        scales.count() != 1 && scales.sizes != grid) {
      fail(failure_code::shape_mismatch, base_.folder(), ": tensor ", name, " has shape ", scales.sizes,
           ", but config.json implies ", grid);
    }
    std::array<float, 256> values{};
    for (std::size_t code = 0; code < values.size(); ++code)
      values[code] = bits_as<fp8>(static_cast<std::uint8_t>(code));
    const array codes = stored.read();
    array result = allocate(dtype::f32, cpu::id, codes.sizes);
    for (index_t row = 0; row < rows; ++row) {
      const float* scale = scales.as<float>() + row / height * divide_up(columns, width);
      for (index_t first = row * columns, end = first + columns; first < end; first += width, ++scale) {
        for (index_t i = first; i < std::min(first + width, end); ++i)
          result.as<float>()[i] = values[codes.as<std::uint8_t>()[i]] * *scale;
      }
    }
    return result;
  }

  [[nodiscard]] std::pair<index_t, index_t> block_sizes() const {
    constexpr std::string_view key = "weight_block_size";
    const std::vector<double> sizes = quantization_.has(key) ? quantization_.numbers(key) : std::vector{128.0, 128.0};
    if (sizes.size() != 2 || std::min(sizes[0], sizes[1]) < 1 || std::max(sizes[0], sizes[1]) > 1e9)
      quantization_.refuse(key, "must be two sizes");
    return {static_cast<index_t>(sizes[0]), static_cast<index_t>(sizes[1])};
  }

  checkpoint base_;
  config_file quantization_;
  std::optional<lora_adapter> adapter_;
};

}  // namespace gradus::detail
