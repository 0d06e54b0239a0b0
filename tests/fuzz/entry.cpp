// libFuzzer's entry to the target that GRADUS_FUZZ names.

#include <cstdint>
#include <random>
#include <vector>

#include <gradus/types/failure.hpp>

#include "targets.hpp"

namespace {

using json = nlohmann::json;

void collect(json& value, std::vector<json*>& nodes) {
  nodes.push_back(&value);
  if (!value.is_structured()) return;
  for (json& child : value) collect(child, nodes);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// Most changes of bytes only break JSON's syntax, so half of them replace a whole value instead.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand engine(seed);
  json document = seed % 2 == 0 ? json::parse(data, data + size, nullptr, false) : json();
  if (!document.is_object()) return LLVMFuzzerMutate(data, size, room);
  static const json edges = json::parse(
      R"([null, true, 0, 1, -1, 0.5, 1e300, 65536, 2147483647, 4294967296, 18446744073709551615, "", "#", "\u0000", [], {}])");
  std::vector<json*> nodes;
  collect(document, nodes);
  json value = engine() % 2 == 0 ? edges[engine() % edges.size()] : *nodes[engine() % nodes.size()];
  json& place = *nodes[engine() % nodes.size()];
  if (place.is_object() && value.is_object()) value.update(place);
  // Sizes that are nearly right get further than absurd ones.
  if (place.is_number_unsigned() && engine() % 2 == 0)
    value = place.get<std::uint64_t>() * (1 + engine() % 4) / 2 + engine() % 2;
  place = value;
  return document.dump().copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const fuzz::target chosen = fuzz::all_targets().at(std::getenv("GRADUS_FUZZ"));
  try {
    chosen({reinterpret_cast<const char*>(data), size});
  } catch (const gradus::failure& refusal) {
    fuzz::require(*refusal.what() != '\0');
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
