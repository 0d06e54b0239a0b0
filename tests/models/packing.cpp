#include <gradus/pack.hpp>

#include "edited_checkpoint.hpp"

namespace {

/// A tiny checkpoint, and the place for its packed form inside it.
struct packable : edited_checkpoint {
  using edited_checkpoint::edited_checkpoint;

  [[nodiscard]] std::filesystem::path output() const { return path() / "out" / "packed"; }
  [[nodiscard]] bool left_nothing() const {
    return !exists(output().parent_path()) || is_empty(output().parent_path());
  }
};

/// A tiny checkpoint whose weights are replaced by its packed ones.
struct packed_copy : edited_checkpoint {
  explicit packed_copy(const std::string& name, weight_format weights = weight_format::q4) : edited_checkpoint(name) {
    pack(tiny(name), path() / "packed", {.weights = weights, .calibration_samples = 0});
    std::filesystem::rename(path() / "packed/model.safetensors", path() / "model.safetensors");
  }

  void edit_matrices(const std::function<void(json&)>& change) const {
    edit_weights([&](json& header, std::string&) {
      json matrices = json::parse(header["__metadata__"]["gradus.matrices"].get<std::string>());
      change(matrices);
      header["__metadata__"]["gradus.matrices"] = matrices.dump();
      align(header);
    });
  }

  static void align(json& header) {
    header["__metadata__"]["padding"] = "";
    header["__metadata__"]["padding"] = std::string(64 - (8 + header.dump().size()) % 64, ' ');
  }
};

double mean_square_difference(const std::vector<float>& a, const std::vector<float>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::pow(a[i] - b[i], 2);
  return sum / static_cast<double>(a.size());
}

}  // namespace

TEST_CASE("without calibration, a packed model has the bits of one that is rounded as it loads") {
  const std::string name = GENERATE(from_range(tiny_names));
  const auto weights = GENERATE(weight_format::stored, weight_format::q8, weight_format::q4);
  CAPTURE(name, weights);
  const support::scratch_folder folder;
  pack(tiny(name), folder.path(), {.weights = weights, .calibration_samples = 0});
  const reference_run row(name);
  const auto rounded = auto_model<cpu>::load(tiny(name), {.weights = weights});
  const auto packed = auto_model<cpu>::load(folder.path());
  CHECK(row.logits_of(packed) == row.logits_of(rounded));
  CHECK(packed.special_tokens().eos == rounded.special_tokens().eos);
}

TEST_CASE("every family can be calibrated, and stays near transformers' logits") {
  const std::string name = GENERATE(from_range(tiny_names));
  CAPTURE(name);
  const support::scratch_folder folder;
  pack(tiny(name), folder.path(), {.weights = weight_format::q8, .calibration_samples = 2});
  const reference_run row(name);
  const std::vector<float> logits = row.logits_of(auto_model<cpu>::load(folder.path()));
  CHECK(logits != row.logits_of(auto_model<cpu>::load(tiny(name), {.weights = weight_format::q8})));
  // Random weights amplify rounding, and a router may change its choice. Unrelated logits would give 2.
  CHECK(mean_square_difference(logits, row.logits) <
        0.2 * mean_square_difference(row.logits, std::vector<float>(logits.size())));
}

TEST_CASE("a packed model holds an adapter, and a head that the config ties but that differs") {
  const support::scratch_folder folder;
  for (const auto& [adapter, base] : {std::pair{"lora", "llama"}, {"lora-everywhere", "llama-bf16-tied"}}) {
    pack(tiny(base), folder.path() / adapter, {.weights = weight_format::f32, .adapter = tiny(adapter)});
    const reference_run row(adapter);
    CHECK(largest_difference(row.logits_of(auto_model<cpu>::load(folder.path() / adapter)), row.logits) < 1e-3);
  }
  const packable untied("llama-bf16-tied");
  untied.add_reversed("lm_head.weight", "model.embed_tokens.weight");
  pack(untied.path(), untied.output(), {.weights = weight_format::stored});
  const reference_run row("llama-bf16-tied");
  CHECK(row.logits_of(auto_model<cpu>::load(untied.output())) == row.logits_of(untied.load()));
}

TEST_CASE("packing gives the same file on any threads, and it is mapped for as long as a model uses it") {
  const packable source("granite-moe");
  for (const int threads : {1, 3}) {
    const thread_count chosen(threads);
    pack(source.path(), source.path() / std::to_string(threads), {.calibration_samples = 3});
  }
  CHECK(source.bytes("1/model.safetensors") == source.bytes("3/model.safetensors"));

  const auto is_mapped = [&] {
    std::ostringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    return maps.str().find(source.path() / "1/model.safetensors") != std::string::npos;
  };
  const reference_run row("granite-moe");
  std::vector<float> logits;
  {
    const auto model = auto_model<cpu>::load(source.path() / "1");
    std::filesystem::remove_all(source.path() / "1");
    CHECK(is_mapped());
    logits = row.logits_of(model);
  }
  CHECK_FALSE(is_mapped());
  CHECK(mean_square_difference(row.logits_of(auto_model<emulated>::load(source.path() / "3")), logits) < 0.05);
}

TEST_CASE("packing tells its stages, and leaves nothing if it is stopped in any") {
  const packable source("llama");
  const std::vector<std::string> stages{"reading", "calibrating", "rounding", "writing"};
  for (const std::string& stage : stages) {
    std::stop_source stop;
    const auto stop_there = [&](const hub::progress& now) { now.file == stage&& stop.request_stop(); };
    CHECK_FAILS(pack(source.path(), source.output(),
                     {.calibration_samples = 1, .on_progress = stop_there, .cancel = stop.get_token()}),
                cancelled, "pack");
    CHECK(source.left_nothing());
  }
  std::vector<std::string> finished;
  pack(source.path(), source.output() / "", {.calibration_samples = 25, .on_progress = [&](const hub::progress& now) {
                                               CHECK(now.done <= now.total);
                                               if (now.done == now.total) finished.emplace_back(now.file);
                                             }});
  CHECK(finished == stages);
  CHECK(std::distance(std::filesystem::directory_iterator(source.output().parent_path()), {}) == 1);
}

TEST_CASE("packing refuses what it cannot do, and overwrites nothing") {
  const packable source("llama");
  const std::string before = source.bytes("model.safetensors");
  CHECK_FAILS(pack(source.path(), source.path()), invalid_argument, "exists already");
  CHECK_FAILS(pack(source.path(), source.path() / "config.json"), invalid_argument, "exists already");
  CHECK_FAILS(pack(source.path(), source.path() / "config.json" / "in"), io, "config.json");
  CHECK_FAILS(pack(source.path(), ""), invalid_argument, "no name");
  CHECK_FAILS(pack(source.path(), source.output(), {.calibration_samples = -1}), invalid_argument, "samples");
  CHECK_FAILS(pack(source.path() / "absent", source.output()), not_found, "absent");
  std::filesystem::create_symlink("nowhere", source.path() / "link");
  CHECK_FAILS(pack(source.path(), source.path() / "link"), invalid_argument, "exists already");
  CHECK_FAILS(pack<families::gpt2>(source.path(), source.output()), unsupported, "model_type");
  CHECK_FAILS(pack(packed_copy("llama").path(), source.output()), invalid_argument, "packed already");
  CHECK(source.left_nothing());
  CHECK(source.bytes("model.safetensors") == before);
}

TEST_CASE("an empty output folder is filled, not replaced, whatever the first token is") {
  const packable source("llama");
  source.edit("config.json", {{"bos_token_id", {1, 2}}});
  create_directories(source.output());
  permissions(source.output(), std::filesystem::perms::owner_all);
  pack(source.path(), source.output(), {.calibration_samples = 1});
  CHECK(is_packed(source.output()));
  CHECK_FALSE(is_packed(source.path()));
  CHECK(status(source.output()).permissions() == std::filesystem::perms::owner_all);
  CHECK_FALSE(exists(source.output() / "partial-1"));
}

TEST_CASE("a packed head is the embedding only if it was so, and the config still says so") {
  const packed_copy model("llama-bf16-tied");
  model.edit("config.json", {{"tie_word_embeddings", false}});
  CHECK_FAILS(model.load(), not_found, "lm_head");
}

TEST_CASE("a packed model takes no option that would change its weights") {
  const packed_copy q4("llama");
  const auto load = [&](const load_options& options) { return auto_model<cpu>::load(q4.path(), options); };
  CHECK_NOTHROW(load({.weights = weight_format::q4}));
  CHECK_FAILS(load({.weights = weight_format::q8}), unsupported, "packed with weights q4");
  CHECK_FAILS(load({.activations = activation_format::bf16}), unsupported, "packed with weights q4");
  CHECK_FAILS(load({.adapter = tiny("lora")}), unsupported, "no adapter");

  const reference_run row("llama");
  const load_options in_bf16{.activations = activation_format::bf16};
  CHECK(row.logits_of(auto_model<cpu>::load(packed_copy("llama", weight_format::bf16).path(), in_bf16)) ==
        row.logits_of(auto_model<cpu>::load(tiny("llama"), in_bf16)));
}

TEST_CASE("a packed model that is damaged, or from a later release, is refused with the cause") {
  const packed_copy model("llama");
  const std::string head = "lm_head.weight.panels";
  const auto set_metadata = [&](const char* key, const json& value) {
    model.edit_weights([&](json& header, std::string&) { header["__metadata__"].merge_patch({{key, value}}); });
  };
  SECTION("version") {
    set_metadata("gradus.version", "2");
    CHECK_FAILS(model.load(), unsupported, "version 2", "version 1");
  }
  SECTION("lists") {
    const char* key = GENERATE("gradus.matrices", "gradus.source_tensors", "gradus.ties");
    set_metadata(key, GENERATE(json(), json("[1]"), json("7")));
    CHECK_FAILS(model.load(), bad_format, key);
  }
  SECTION("cut off") {
    model.edit_weights([](json&, std::string& data) { data.pop_back(); });
    CHECK_FAILS(model.load(), bad_format, "cut off");
  }
  SECTION("not aligned") {
    model.edit_weights([](json& header, std::string&) { packed_copy::align(header); }, 1);
    CHECK_FAILS(model.load(), bad_format, "multiple of 64");
  }
  SECTION("another config") {
    model.edit("config.json", {{"intermediate_size", 38}});
    CHECK_FAILS(model.load(), shape_mismatch, "gate_proj", "37", "38");
  }
  SECTION("a format that needs more bytes than there are") {
    model.edit_matrices([&](json& matrices) { matrices[head]["format"] = "f32"; });
    CHECK_FAILS(model.load(), shape_mismatch, head);
  }
  SECTION("no such format") {
    model.edit_matrices([&](json& matrices) {
      matrices[head]["format"] = GENERATE(json("q3"), json("stored"), json("mxfp4"), json(4));
    });
    CHECK_FAILS(model.load(), bad_format, head, "unknown format");
  }
  SECTION("no such matrix") {
    model.edit_matrices([&](json& matrices) { matrices.erase(head); });
    CHECK_FAILS(model.load(), not_found, head);
  }
}

TEMPLATE_TEST_CASE("activations in bf16 reach a model's layers, and move its logits little", "", cpu, emulated) {
  const reference_run row("mixtral");
  const auto logits = [&](const load_options& options) {
    return row.logits_of(auto_model<TestType>::load(tiny("mixtral"), options));
  };
  const std::vector<float> rounded = logits({.activations = activation_format::bf16});
  CHECK(rounded != logits({.weights = weight_format::bf16}));
  CHECK(mean_square_difference(rounded, row.logits) < 0.01);
}

TEST_CASE("loading tells its progress in order, and ends at the total") {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> told;
  const auto model = auto_model<cpu>::load(tiny("gpt-oss-mxfp4"), {.on_progress = [&](const hub::progress& now) {
                                             CHECK(now.file == "reading");
                                             told.emplace_back(now.done, now.total);
                                           }});
  REQUIRE(told.size() > 10);
  CHECK(std::is_sorted(told.begin(), told.end()));
  CHECK(std::count_if(told.begin(), told.end(), [](const auto& each) { return each.first == each.second; }) == 1);
  CHECK(told[told.size() - 2].first > told.back().second * 0.8);
}
