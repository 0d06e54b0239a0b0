#include <fstream>

#include "edited_checkpoint.hpp"

namespace {

constexpr std::array json_files{"config.json", "generation_config.json", "model.safetensors.index.json"};

}  // namespace

TEST_CASE("weights load at any alignment, and under their other names") {
  const edited_checkpoint gpt2_copy("gpt2");
  gpt2_copy.rename("transformer.", "");
  const edited_checkpoint llama_copy("llama-bf16-tied");
  for (std::size_t spaces = 0; spaces < 4; ++spaces) {
    for (const edited_checkpoint* copy : {&gpt2_copy, &llama_copy}) {
      copy->edit_weights([](json&, std::string&) {}, spaces);
      CHECK(copy->error() < 1e-3);
    }
  }
  const edited_checkpoint bart_copy("bart");
  bart_copy.rename("model.shared", "model.decoder.embed_tokens");
  CHECK(bart_copy.error() < 1e-3);
  const edited_checkpoint pegasus_copy("pegasus");
  pegasus_copy.rename("model.encoder.embed_positions", "unused.encoder");
  pegasus_copy.rename("model.decoder.embed_positions", "unused.decoder");
  CHECK(pegasus_copy.error() < 1e-3);
}

TEST_CASE("configs and tensor names that vary give what transformers gives") {
  std::ifstream lines(parity / "expected" / "variants.jsonl");
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    CAPTURE(line);
    const json variant = json::parse(line);
    const edited_checkpoint copy(variant["checkpoint"]);
    copy.apply(variant);
    const auto check = [&] {
      const auto model = copy.load();
      ids prompt = reference_run(variant["checkpoint"]).prompt;
      prompt.resize(45);
      const auto expected = variant["ids"].get<ids>();
      CHECK(generate(model, sequences<cpu>{prompt}, {.max_new_tokens = 10}).sequences[0][0].ids == expected);

      auto input = model.start({prompt});
      for (const token_id id : std::span(expected).first(expected.size() - 1))
        input.tokens.append(full<per_batch<token_id, cpu>>({1}, id));
      std::vector<float> logits = host(model(std::move(input)).logits);
      logits.resize(variant["logits"].size());
      CHECK(largest_difference(logits, variant["logits"]) < 1e-3);
    };
    CHECK_NOTHROW(check());
  }
  CHECK(count > 50);
}

TEST_CASE("a key that changes how transformers attends is refused by name") {
  const auto refuses = [](const std::string& name, const std::string& key, const json& value) {
    CAPTURE(name);
    const edited_checkpoint copy(name);
    copy.edit("config.json", {{key, value}});
    CHECK_FAILS(copy.load(), unsupported, "config.json", key);
  };
  for (const char* name : {"llama", "mistral", "qwen2", "qwen3", "gpt2"}) refuses(name, "is_causal", false);
  for (const char* name : {"t5", "bart", "pegasus"}) {
    refuses(name, "is_causal", true);
    refuses(name, "is_encoder_decoder", false);
  }
  for (const char* name : {"gpt2", "t5", "bart"}) refuses(name, "sliding_window", 5);
  for (const char* name : {"llama", "mistral", "qwen3"}) refuses(name, "layer_types", {"full_attention", "conv"});
  refuses("llama", "attention_chunk_size", 5);
  refuses("llama", "kv_sharing_modes", {"reuse", "reuse"});
  refuses("llama", "per_layer_config", {{"0", {{"rms_norm_eps", 1}}}});
}

TEST_CASE("a Llama whose config names a window runs up to it") {
  const edited_checkpoint copy("llama");
  copy.edit("config.json", {{"sliding_window", 300}});
  CHECK(copy.error() < 1e-3);
  copy.edit("config.json", {{"sliding_window", 299}});
  CHECK_FAILS(copy.error(), unsupported, "sliding_window", "299");
}

TEST_CASE("an unknown architecture is told the known ones") {
  const edited_checkpoint copy("llama");
  CHECK_FAILS(bart<cpu>::load(copy.path()), unsupported, "llama", "only bart, pegasus");
  copy.edit("config.json", {{"model_type", "mamba"}});
  CHECK_FAILS(copy.load(), unsupported, "mamba", "gpt2", "t5", "llama", "mistral", "qwen2", "qwen3", "bart", "pegasus");
}

TEST_CASE("JSON files may hold Python's Infinity and NaN") {
  const edited_checkpoint copy("mistral");
  const auto add = [&](const char* file, const std::string& members) {
    copy.write(file, copy.bytes(file).insert(copy.bytes(file).rfind('}'), ',' + members));
  };
  for (const char* file : json_files) add(file, R"("limit": [0.0, Infinity], "a": {"NaN\"": NaN}, "b":-Infinity)");
  add("generation_config.json", R"("sequence_bias": [[[5], -Infinity]], "stop_strings": "NaN", "temperature": NaN,
                                   "max_length": {"__float__": "Infinity"})");
  CHECK(copy.error() < 1e-3);
  const generation_options options = copy.load().default_options();
  CHECK(options.sequence_bias.value().at(0).bias == -INFINITY);
  CHECK(options.stop_strings == std::vector<std::string>{"NaN"});
  CHECK((!options.temperature && options.max_length == INT32_MAX));

  add("config.json", R"("rope_theta": NaN)");
  CHECK_FAILS(copy.load(), bad_format, "rope_theta is NaN");
}

TEST_CASE("a checkpoint that samples keeps its settings of sampling") {
  const edited_checkpoint copy("llama");
  copy.edit("generation_config.json", {{"do_sample", true}, {"top_k", -1}, {"top_p", 1.5}, {"eta_cutoff", 1}});
  const generation_options options = copy.load().default_options();
  CHECK((options.top_k == 0 && options.top_p == 1 && options.eta_cutoff == 0));
  copy.edit("generation_config.json", {{"temperature", -1}});
  CHECK_FAILS(generate(copy.load(), sequences<cpu>{ids{5}}), invalid_argument, "temperature");
}

TEST_CASE("a file that is cut off while it loads is named") {
  const edited_checkpoint copy("llama");
  const weight_reader<cpu> weights(copy.path());
  std::filesystem::resize_file(copy.path() / "model.safetensors", 0);
  CHECK_FAILS(weights.table("lm_head", 67, 24), bad_format, "model.safetensors", "cut off");
  CHECK_FAILS(weights.rms_norm("model.norm", 24, 0), bad_format, "model.safetensors", "cut off");
}

TEST_CASE("a pipeline passes on a config that its model gives by value") {
  struct copying_model : auto_model<cpu> {
    [[nodiscard]] model_config config() const { return auto_model<cpu>::config(); }
  };
  const pipeline own(copying_model{auto_model<cpu>::load(tiny("llama"))}, std::nullopt);
  static_assert(std::same_as<decltype(own.config()), model_config>);
  static_assert(std::same_as<decltype(pipeline(tiny("llama")).config()), const model_config&>);
  CHECK(own.config().model_type == "llama");
}

TEST_CASE("an untied model needs its head") {
  const edited_checkpoint copy("llama-bf16-tied");
  copy.edit("config.json", {{"tie_word_embeddings", false}});
  CHECK_FAILS(copy.load(), not_found, "lm_head.weight");
}

TEST_CASE("T5's output scale and head, as transformers 4 and 5 spell them") {
  const bool flan = GENERATE(false, true);
  const edited_checkpoint copy(flan ? "flan-t5" : "t5");
  copy.edit("config.json", {{"tie_word_embeddings", true}, {"scale_decoder_outputs", !flan}});
  CHECK(copy.error() < 1e-3);
  copy.edit("config.json", {{"tie_word_embeddings", !flan}, {"scale_decoder_outputs", nullptr}});
  CHECK(copy.error() < 1e-3);
  copy.edit("config.json", {{"scale_decoder_outputs", flan}});
  CHECK(copy.error() > 0.1);
}

TEST_CASE("activations past the range of f16 stay finite with f16 weights") {
  const auto weights = full<tensor<shape<dim<axis::hidden>, dim<axis::embed>>, f16, cpu>>({1, 2}, 350);
  CHECK(linear<dim<axis::embed>, dim<axis::hidden>>(weights)(full<token_features<cpu>>({1, 2}, 100))(0, 0) == 70'000);
}

TEST_CASE("what gradus lacks in a config is named") {
  const auto [patch, culprit] = GENERATE(table<std::string, std::string>({
      {R"({"model_type": "mamba"})", "mamba"},
      {R"({"rope_parameters": {"rope_type": "axial"}})", "axial"},
      {R"({"rope_scaling": {"type": "mrope", "factor": 2}})", "mrope"},
      {R"({"partial_rotary_factor": 0.5})", "partial_rotary_factor"},
      {R"({"hidden_act": "mish"})", "mish"},
      {R"({"quantization_config": {"bits": 4}})", "quantization_config"},
  }));
  const edited_checkpoint copy("llama");
  copy.edit("config.json", json::parse(patch));
  CHECK_FAILS(copy.load(), unsupported, "config.json", culprit);
}

TEST_CASE("a wrong config is named") {
  const edited_checkpoint copy("llama");
  CHECK_FAILS(gpt2<cpu>::load(copy.path()), unsupported, "llama");
  copy.edit("config.json", {{"intermediate_size", 38}});
  CHECK_FAILS(copy.load(), shape_mismatch, "gate_proj", "[37, 24]", "[38, 24]");
  copy.edit("config.json", {{"hidden_size", "24"}});
  CHECK_FAILS(copy.load(), bad_format, "hidden_size", "integer");
  copy.edit("config.json", {{"hidden_size", nullptr}});
  CHECK_FAILS(copy.load(), bad_format, "hidden_size is missing");
}

TEST_CASE("JSON files read the same with a byte order mark, CRLF and no final newline") {
  const edited_checkpoint copy("mistral");
  copy.edit("generation_config.json", {{"top_k", 7}});
  for (const char* file : json_files) {
    std::string text = "\xEF\xBB\xBF\r\n";
    for (const char c : json::parse(copy.bytes(file)).dump(2)) text += c == '\n' ? "\r\n" : std::string(1, c);
    copy.write(file, text);
  }
  CHECK(copy.error() < 1e-3);
  CHECK(copy.load().default_options().top_k == 7);
}

TEST_CASE("a JSON file that is UTF-16, too deep or too large is named") {
  for (const char* file : json_files) {
    const edited_checkpoint copy("mistral");
    const auto load_from = [&](const std::string& bytes) { return copy.write(file, bytes), copy.load(); };
    for (const std::string& wide : {std::string("\xFF\xFE{\0}\0", 6), std::string("\0{\0}", 4)})
      CHECK_FAILS(load_from(wide), bad_format, file, "UTF-16");
    CHECK_FAILS(load_from(std::string(100'000, '[')), limit_exceeded, file, "256 levels");
    std::filesystem::resize_file(copy.path() / file, 100'000'001);
    CHECK_FAILS(copy.load(), limit_exceeded, file, "100000000 bytes");
  }
}

TEST_CASE("a header is taken or refused as the safetensors library does") {
  const support::scratch_folder folder;
  const auto read = [&](const std::string& header, std::uint64_t claimed = 0) {
    const std::uint64_t length = claimed != 0 ? claimed : header.size();
    const std::string bytes = std::string(reinterpret_cast<const char*>(&length), 8) + header + "1234";
    return detail::safetensors_file(folder.write("model.safetensors", bytes)).read("a").count();
  };
  const std::string scalar = R"("a": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]})";
  CHECK(read(" \n\t\r{" + scalar + "} \n\t\r") == 1);
  CHECK(read(R"({"__metadata__": null, )" + scalar + "}") == 1);
  CHECK(read(R"({"b": {"dtype": "F32", "shape": [0, 3], "data_offsets": [4, 4]}, )" + scalar + "}") == 1);
  CHECK_FAILS(read("\xEF\xBB\xBF{" + scalar + "}"), bad_format, "not a safetensors file");
  CHECK_FAILS(read("{}", 100'000'000), bad_format, "cut off");
  CHECK_FAILS(read("{}", 100'000'001), limit_exceeded, "header", "100000001");
  CHECK_FAILS(read(R"({"a": )" + std::string(100'000, '[')), limit_exceeded, "256 levels");
}

TEST_CASE("each kind of broken weights file has its own message") {
  const edited_checkpoint copy("gpt2");
  const std::string whole = copy.bytes("model.safetensors");
  const auto load_from = [&](const std::string& bytes) { return copy.write("model.safetensors", bytes), copy.load(); };
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, whole.size() - 1})
    CHECK_FAILS(load_from(whole.substr(0, size)), bad_format, "cut off");
  CHECK_FAILS(load_from(whole + 'x'), bad_format, "belong to no tensor");
  CHECK_FAILS(load_from("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"), bad_format, "Git LFS");
  CHECK_FAILS(load_from("<!doctype html><html></html>"), bad_format, "not a safetensors file");

  const auto load_with = [&](const char* key, const json& value) {
    copy.write("model.safetensors", whole);
    copy.edit_weights([&](json& header, std::string&) { header["transformer.wte.weight"][key] = value; });
    return copy.load();
  };
  CHECK_FAILS(load_with("dtype", "F8_E5M2"), unsupported, "wte", "F8_E5M2");
  CHECK_FAILS(load_with("dtype", "F16"), bad_format, "wte", "bytes");
  CHECK_FAILS(load_with("shape", {1LL << 62, 8}), bad_format, "wte", "shape");
  CHECK_FAILS(load_with("data_offsets", {0, 4}), bad_format, "overlap");

  std::filesystem::rename(copy.path() / "model.safetensors", copy.path() / "pytorch_model.bin");
  CHECK_FAILS(copy.load(), unsupported, "pickle");
}

TEST_CASE("a shard index cannot lead outside its folder") {
  const edited_checkpoint copy("mistral");
  copy.edit("model.safetensors.index.json",
            {{"weight_map", {{"lm_head.weight", GENERATE("../x.safetensors", "/x.safetensors", "a/../../x")}}}});
  CHECK_FAILS(copy.load(), bad_format, "inside the model's folder");
}

TEST_CASE("generation settings come from their own file, or else from config.json") {
  const edited_checkpoint copy("gpt2");
  copy.edit("config.json", {{"num_beams", 3}});
  copy.edit("generation_config.json",
            {{"eos_token_id", {1, 8, 9}}, {"top_p", 0.5}, {"num_beam_groups", 1}, {"notes", "any"}});
  CHECK(copy.load().special_tokens().eos == ids{1, 8, 9});
  CHECK((copy.load().default_options().top_p == 0.5 && !copy.load().default_options().num_beams));

  CHECK(read_generation_config(copy.path() / "generation_config.json").top_p == 0.5);

  copy.edit("generation_config.json", {{"guidance_scale", 1.5}});
  CHECK_FAILS(copy.load(), unsupported, "generation_config.json", "guidance_scale");
  CHECK(auto_model<cpu>::load(copy.path(), {.generation_config = false}).special_tokens().eos == ids{1, 8, 9});
  copy.edit("generation_config.json", {{"guidance_scale", nullptr}, {"top_k", "many"}});
  CHECK_FAILS(copy.load(), bad_format, "generation_config.json", "top_k");

  std::filesystem::remove(copy.path() / "generation_config.json");
  CHECK((copy.load().default_options().num_beams == 3 && copy.load().special_tokens().eos == ids{1}));
}

TEST_CASE("a model's name with a NUL byte is refused in a whole message") {
  CHECK_FAILS(hub::resolve(std::string("\0owner/model", 12)), not_found, "NUL byte");
}
