#pragma once

#include <concepts>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string_view>
#include <vector>

#include <gradus/io/config_file.hpp>
#include <gradus/models/loading/weight_reader.hpp>

namespace gradus {

/// A family of models: the values of `model_type` that it answers to, and a function that reads one into a
/// `model_network`.
template <class Family, class Device = cpu>
concept model_family = requires(const config_file& settings, const weight_reader<Device>& weights) {
  std::span<const std::string_view>(Family::model_types);
  { Family::read(settings, weights) } -> std::derived_from<model_network<Device>>;
};

template <class Family>
struct not_a_family {
  static_assert(detail::holds<Family>,
                "gradus: a family has static members model_types, an array of std::string_view, and "
                "read(config_file, weight_reader<Device>), which gives a model_network<Device>");
};

namespace detail {

template <class Family, class Device>
std::unique_ptr<const model_network<Device>> load_network(const config_file& settings, const weight_source& source) {
  const auto weights = access::make<weight_reader<Device>>(source);
  try {
    return std::make_unique<decltype(Family::read(settings, weights))>(Family::read(settings, weights));
  } catch (const std::bad_alloc&) {
    source.fail_for_memory();
  }
}

template <class Device>
struct family_entry {
  std::span<const std::string_view> model_types;
  std::unique_ptr<const model_network<Device>> (*load)(const config_file&, const weight_source&);
};

template <class Family, class Device>
family_entry<Device> entry_of() {
  return {Family::model_types, &load_network<Family, Device>};
}

template <class Device>
struct family_registry {
  static inline std::mutex mutex;
  static inline std::vector<family_entry<Device>> entries;  ///< The latest first.
};

}  // namespace detail

/// From now on, `auto_model<Device>` and pipelines load this family too. It wins over any that answers to the same
/// `model_type`.
template <class Family, known_device Device = cpu>
void register_family() {
  static_assert(sizeof(detail::unless<model_family<Family, Device>, not_a_family<Family>>));
  if constexpr (model_family<Family, Device>) {
    using registry = detail::family_registry<Device>;
    const std::lock_guard lock(registry::mutex);
    registry::entries.insert(registry::entries.begin(), detail::entry_of<Family, Device>());
  }
}

}  // namespace gradus
