// Loads a tiny model whose settings or headers were changed, and runs it. The data of its tensors stay as they are.

#include <cstring>

#include <gradus/models.hpp>

#include "targets.hpp"

namespace {

using namespace gradus;
using namespace fuzz;

/// The folder within `parent` that an input names under `key`.
std::filesystem::path named_folder(const nlohmann::json& input, const char* key, const char* parent) {
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(GRADUS_TESTS_DIR) / parent)) {
    if (input.value(key, nlohmann::json()) == entry.path().filename().string()) return entry.path();
  }
  detail::fail(failure_code::not_found, key);
}

/// Copies a file of weights, with the header that `input` has under its name, if it has one.
void copy_weights(const std::filesystem::path& source, const nlohmann::json& input,
                  const support::scratch_folder& folder) {
  const std::string name = source.filename();
  if (!input.contains(name)) return create_symlink(source, folder.path() / name);
  const detail::mapped_file file(source);
  std::uint64_t length = 0;
  std::memcpy(&length, file.bytes().data(), sizeof length);
  folder.write(name, safetensors_of(input[name].dump(), file.bytes().substr(sizeof length + length)));
}

void load_and_run(const std::filesystem::path& folder, const load_options& options = {}) {
  const thread_count threads(1);
  const auto model = auto_model<cpu>::load(folder, options);
  auto output = model(model.start({{0, 1, 0}}));
  output.tokens.append(zeros<per_batch<token_id, cpu>>({1}));
  (void)model({std::move(output.tokens), std::move(output.state)});
}

void load_from(const char* parent, std::string_view text) {
  const nlohmann::json input = object_in(text);
  const std::filesystem::path source = named_folder(input, "model", parent);
  const support::scratch_folder folder;
  write_files(folder, input,
              {"config.json", "generation_config.json", "tokenizer_config.json", "model.safetensors.index.json"});
  for (const auto& entry : std::filesystem::directory_iterator(source)) {
    if (entry.path().extension() == ".safetensors") copy_weights(entry.path(), input, folder);
  }
  load_and_run(folder.path());
}

void load_checkpoint(std::string_view text) { load_from("parity/checkpoints", text); }
void load_packed(std::string_view text) { load_from("api/packed_1", text); }

void load_adapter(std::string_view text) {
  const nlohmann::json input = object_in(text);
  const support::scratch_folder folder;
  write_files(folder, input, {"adapter_config.json"});
  copy_weights(named_folder(input, "adapter", "parity/checkpoints") / "adapter_model.safetensors", input, folder);
  (void)detail::base_of_adapter(folder.path());
  load_and_run(named_folder(input, "model", "parity/checkpoints"), {.adapter = folder.path()});
}

/// Rope's settings alone, which runs far more inputs than loading does.
void read_rope_settings(std::string_view text) {
  const config_file settings(support::scratch_folder().write("config.json", text));
  const rope_defaults defaults{.partial_rotary_factor = 1,
                               .layer_type = settings.has("layer_types") ? "full_attention" : ""};
  const index_t head_size = settings.size("head_dim", 8);
  const rope_config rope = read_rope_config(settings, head_size, defaults);
  const std::size_t pairs = rope.frequencies_at(rope.max_positions).size();
  require(rope.max_positions > 0 && pairs == rope.frequencies.size() && std::cmp_less_equal(2 * pairs, head_size));
}

const named_targets model_targets{
    {"configs", load_checkpoint}, {"packed", load_packed}, {"adapters", load_adapter}, {"rope", read_rope_settings}};

}  // namespace
