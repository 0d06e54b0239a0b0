#pragma once

// A LoRA adapter as PEFT saves it, merged into its base's tensors as they are read.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/io/adapter.hpp>
#include <gradus/io/checkpoint.hpp>
#include <gradus/io/safetensors.hpp>
#include <gradus/kernels/weights/packing.hpp>
#include <gradus/tensor/matmul.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/text/basics/pattern.hpp>

namespace gradus::detail {

/// An adapter names modules as they are nested in memory, and a checkpoint may wrap them otherwise.
inline std::string_view without_wrappers(std::string_view name) {
  constexpr std::array<std::string_view, 5> wrappers{"base_model.", "model.", "transformer.", "language_model.",
                                                     "gpt_neox."};
  if (name == "embed_out.weight") return "lm_head.weight";  // GPT-NeoX's head, which transformers renames on loading.
  const auto* found =
      std::find_if(wrappers.begin(), wrappers.end(), [&](std::string_view each) { return name.starts_with(each); });
  return found == wrappers.end() ? name : without_wrappers(name.substr(found->size()));
}

/// An adapter of a multimodal model often changes these parts too, which are never loaded.
inline bool is_for_other_media(std::string_view name) {
  constexpr std::array<std::string_view, 7> parts{"vision_tower.",         "vision_model.", "visual.",
                                                  "audio_tower.",          "embed_vision.", "embed_audio.",
                                                  "multi_modal_projector."};
  return std::ranges::any_of(parts, [&](std::string_view part) { return without_wrappers(name).starts_with(part); });
}

class lora_adapter {
 public:
  lora_adapter(const std::filesystem::path& folder, const checkpoint& base)
      : settings_(folder / adapter_config_file), file_(weights_in(folder)) {
    check_settings();
    std::set<std::string, std::less<>> known{"lm_head.weight"};  // A tied head is not stored.
    for (const std::string& name : base.names()) known.emplace(without_wrappers(name));
    for (const std::string& name : file_.names()) {
      if (is_for_other_media(name)) continue;
      if (const std::string target = take(name); !known.contains(target))
        fail(failure_code::not_found, folder, ": the adapter has ", name, ", but ", base.folder(), " has no ", target);
    }
  }

  [[nodiscard]] bool changes(std::string_view name) const { return changes_.contains(without_wrappers(name)); }

  /// `values` is the base's tensor, as contiguous floats. `transposed` says that it is [inputs, outputs].
  void apply(std::string_view name, const array& values, bool transposed) const {
    const auto found = changes_.find(without_wrappers(name));
    if (found == changes_.end()) return;
    const change& each = found->second;
    if (!each.whole.empty())
      std::copy_n(read(each.whole, values.sizes).as<float>(), values.count(), values.as<float>());
    if (each.down.empty() && each.up.empty()) return;
    if (each.down.empty() || each.up.empty() || values.rank() != 2 || file_.describe(each.down).rank() != 2)
      fail(failure_code::bad_format, settings_.path().parent_path(), ": ", name, " needs two matrices, A and B");

    const array matrix = transposed || each.is_embedding ? with_axis_moved(values, 0, 1) : values;
    const index_t rank = file_.describe(each.down).sizes[0];
    using floats = tensor<shape<dim<>, dim<>>, float, cpu>;
    const floats product = matmul(wrap<floats>(read(each.up, {matrix.sizes[0], rank})),
                                  wrap<floats>(read(each.down, {rank, matrix.sizes[1]})));
    const array lengths = each.lengths.empty() ? array() : read(each.lengths, {matrix.sizes[0]});
    add_rows(matrix, product.data(), scale_of(each.down, rank), lengths.as<float>());
  }

 private:
  /// The names of the adapter's tensors for one of the base's.
  struct change {
    std::string whole, down, up;
    std::string lengths;  ///< DoRA's, for each output.
    bool is_embedding = false;
  };

  static std::filesystem::path weights_in(const std::filesystem::path& folder) {
    if (!exists(folder / adapter_weights_file) && exists(folder / pickled_adapter_file))
      fail_for_pickled_adapter(folder);
    return folder / adapter_weights_file;
  }

  void check_settings() const {
    if (settings_.get<std::string>("peft_type") != "LORA") settings_.unsupported("peft_type");
    // The other starts change the base's weights, which the adapter then needs as they were changed.
    constexpr std::array<std::string_view, 7> plain_starts{
        "true", "false", R"("gaussian")", R"("eva")", R"("orthogonal")", R"("mica")", R"("nora")"};
    for (const auto& [key, json] : settings_.entries()) {
      if (key == "init_lora_weights" && std::ranges::count(plain_starts, json) == 0) settings_.unsupported(key);
      for (const char* foreign :
           {"lora_bias", "layer_replication", "alora_invocation_tokens", "target_parameters", "trainable_token_indices",
            "use_qalora", "use_bdlora", "arrow_config", "kasa_config", "velora_config", "monteclora_config"}) {
        if (key == foreign && json != "false" && settings_.has_items(key)) settings_.unsupported(key);
      }
    }
  }

  /// Notes what a tensor of the adapter is for, and gives the name of the base's.
  std::string take(const std::string& name) {
    using role = std::pair<std::string_view, std::string change::*>;
    constexpr std::array roles{role{".lora_A.weight", &change::down}, role{".lora_B.weight", &change::up},
                               role{".lora_embedding_A", &change::down}, role{".lora_embedding_B", &change::up},
                               role{".lora_magnitude_vector", &change::lengths}};
    std::string target(without_wrappers(name));
    for (const auto& [suffix, member] : roles) {
      if (!target.ends_with(suffix)) continue;
      target = without_wrappers(target.substr(0, target.size() - suffix.size()) + ".weight");
      changes_[target].*member = name;
      changes_[target].is_embedding |= suffix.starts_with(".lora_embedding");
      if (changes_[target].is_embedding && settings_.get("use_dora", false)) settings_.unsupported("use_dora");
      return target;
    }
    constexpr std::string_view inner = ".base_layer";
    if (const std::size_t at = target.find(inner); at != std::string::npos) target.erase(at, inner.size());
    target = std::string(without_wrappers(target));
    changes_[target].whole = name;
    return target;
  }

  [[nodiscard]] array read(const std::string& name, const extents& sizes) const {
    const array stored = file_.read(name);
    if (stored.sizes != sizes) {
      fail(failure_code::shape_mismatch, settings_.path().parent_path(), ": tensor ", name, " has shape ", stored.sizes,
           ", but the base model implies ", sizes);
    }
    array result = allocate(dtype::f32, cpu::id, sizes);
    widen_into(stored, result.as<float>());
    return result;
  }

  /// A key of `alpha_pattern` that matches the end of the module's name gives its alpha.
  [[nodiscard]] float scale_of(std::string_view down, index_t rank) const {
    constexpr std::string_view root = "base_model.model.";
    const std::size_t begin = down.starts_with(root) ? root.size() : 0;
    const std::string_view module = down.substr(begin, down.rfind(".lora_") - begin);
    const config_file patterns = settings_.section("alpha_pattern");
    std::optional<float> alpha;
    for (const config_file::entry& each : patterns.entries()) {
      const tokenizing::pattern whole(concat(R"(\A(.*\.)?()", each.key, R"()\z)"), tokenizing::pattern_syntax::rust);
      whole.partition(module, [&](std::string_view /*part*/, bool is_match) {
        if (is_match && alpha && *alpha != patterns.get<float>(each.key))
          patterns.refuse(each.key, concat("another key matches ", module, " too"), failure_code::unsupported);
        if (is_match) alpha = patterns.get<float>(each.key);
      });
    }
    const auto size = static_cast<float>(rank);
    return alpha.value_or(settings_.get("lora_alpha", 8.0F)) /
           (settings_.get("use_rslora", false) ? std::sqrt(size) : size);
  }

  /// Adds `scale * product` to `matrix`, and then gives each of its rows its length, unless those are null.
  static void add_rows(const array& matrix, const float* product, float scale, const float* lengths) {
    for (index_t output = 0; output < matrix.sizes[0]; ++output) {
      float* row = matrix.as<float>() + output * matrix.strides[0];
      double squares = 0;
      for (index_t i = 0; i < matrix.sizes[1]; ++i) {
        float& weight = row[i * matrix.strides[1]];
        weight = static_cast<float>(weight + double{scale} * *product++);  // The same bits, fused or not.
        const double sum = weight;
        squares += sum * sum;
      }
      for (index_t i = 0; lengths != nullptr && i < matrix.sizes[1]; ++i)
        row[i * matrix.strides[1]] *= lengths[output] / static_cast<float>(std::sqrt(squares));
    }
  }

  config_file settings_;
  safetensors_file file_;
  std::map<std::string, change, std::less<>> changes_;
};

}  // namespace gradus::detail
