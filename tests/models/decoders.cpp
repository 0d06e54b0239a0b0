// What is particular to the families that are built from the decoder's parts.

#include <fstream>

#include "../../examples/lessons/olmo2.hpp"
#include "edited_checkpoint.hpp"

static_assert(model_family<olmo2> && model_family<families::t5, emulated> && !model_family<int>);

TEMPLATE_TEST_CASE("every family gives transformers' greedy and beam tokens", "", cpu, emulated) {
  std::ifstream file(parity / "expected" / "families.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    const json recorded = json::parse(line);
    const std::string name = recorded["model"];
    if (name == "olmo2") continue;
    CAPTURE(name);
    const auto model = auto_model<TestType>::load(tiny(name), {.weights = weight_format::f32});
    check_case(model, recorded, 0, 2);
    if (model.config().length_scaling) {
      CHECK_FAILS(check_case(model, recorded, 0, 2, ",static_shapes,bucket_width=8"), unsupported, "static_shapes");
    } else {
      check_case(model, recorded, 0, 2, ",static_shapes,bucket_width=8");
      check_case(model, recorded, 1, 1, ",static_shapes,bucket_width=8,!use_cache");
    }
  }
  CHECK(count >= 40);
}

TEST_CASE("a family of one's own loads by its type, and once it is registered by its name") {
  const reference_run expected("olmo2");
  CHECK(largest_difference(expected.logits_of(pretrained<olmo2>::load(tiny("olmo2"))), expected.logits) < 1e-3);
  CHECK_FAILS(auto_model<cpu>::load(tiny("olmo2")), unsupported, "olmo2", "gemma4");
  register_family<olmo2>();
  CHECK(largest_difference(expected.logits_of(pipeline(tiny("olmo2")).model()), expected.logits) < 1e-3);
}

TEST_CASE("a weight of other sizes than its type or its config says is named") {
  using in = dim<axis::embed, 24>;
  const auto layer = weight_reader<cpu>(tiny("llama")).at("model.layers.", 1, ".mlp");
  const auto up = layer.linear<in, dim<axis::hidden, 37>>("up_proj", {.biased = true});
  CHECK(up(zeros<tensor<shape<in>, float, cpu>>())(36) == layer.values<shape<dim<unnamed, 37>>>("up_proj.bias")(36));
  CHECK_FAILS((layer.linear<in, dim<axis::hidden, 38>>("up_proj")), shape_mismatch, "model.layers.1.mlp.up_proj.weight",
              "[37, 24]", "[38, 24]");
  CHECK_FAILS((layer.linear<dim<axis::embed, 25>, dim<>>(24, {{"up_proj", 37}})), shape_mismatch, "up_proj", "25");
  CHECK_FAILS(layer.rms_norm("norm", 24, 0), not_found, "model.layers.1.mlp.norm.weight");
}

TEST_CASE("configs as they were published mean what the saved ones do") {
  const auto same = [](const std::string& name, const char* patch) {
    CAPTURE(name, patch);
    const edited_checkpoint copy(name);
    copy.edit("config.json", json::parse(patch));
    CHECK(copy.error() < 1e-3);
  };
  same("gemma3-wrapped", R"({"tie_word_embeddings": null, "text_config": {"layer_types": null, "rope_parameters": null,
       "sliding_window_pattern": 2, "rope_local_base_freq": 300, "tie_word_embeddings": null}})");
  same("gemma4-moe-wrapped",
       R"({"text_config": {"per_layer_config": null, "global_head_dim": 16, "num_global_key_value_heads": 1}})");
  same("gpt-neox", R"({"rope_parameters": null, "rotary_pct": 0.5, "rotary_emb_base": 10000})");
  same("phi3-long", R"({"rope_parameters": null,
       "rope_scaling": {"type": "su", "short_factor": [1, 1.2, 1.5], "long_factor": [1.5, 4, 9]}})");
  same("lfm2", R"({"layer_types": null, "block_ff_dim": 37, "intermediate_size": 1})");
  same("qwen3.5", R"({"layer_types": null, "full_attention_interval": 2})");
  for (const char* name : {"gemma2", "gpt-oss", "smollm3"}) same(name, R"({"layer_types": null})");
}

TEST_CASE("FP8 is held as bf16 unless another format is asked for") {
  const reference_run row("ministral3-fp8-wrapped");
  const auto logits_as = [&](weight_format format) {
    return row.logits_of(auto_model<cpu>::load(tiny("ministral3-fp8-wrapped"), {.weights = format}));
  };
  CHECK(logits_as(weight_format::stored) == logits_as(weight_format::bf16));
}

TEST_CASE("long rope gives each position the logits that it has as the last, on both sides of the switch") {
  const auto model = auto_model<cpu>::load(tiny("phi3-long"));
  const ids all = reference_run("phi3-long").prompt;
  const auto first = [&](index_t count) { return ids(all.begin(), all.begin() + count); };
  std::vector<float> one_by_one;
  for (index_t length = 126; length <= 131; ++length) {
    for (const float logit : host(model(model.start({first(length)})).logits)) one_by_one.push_back(logit);
  }
  auto output = model(model.start({first(131)}), {.positions = 6});
  CHECK(host(output.logits) == one_by_one);

  output.state.truncate(std::vector<index_t>{125});
  one_by_one.resize(67);
  CHECK(host(model({sequences<cpu>{first(126)}, std::move(output.state)}).logits) == one_by_one);
}

TEST_CASE("a window's cache stops growing, within what the model says that it takes") {
  const auto model = auto_model<cpu>::load(tiny("mixtral"));
  auto input = model.start({{5, 6, 7}});
  std::vector<index_t> bytes;
  while (input.tokens.length(0) < 500) {
    auto output = model(std::move(input));
    bytes.push_back(output.state.cache.bytes());
    input = output_to_input(std::move(output), prep_next(full<per_batch<token_id>>({1}, 9)));
  }
  const index_t early = *std::max_element(bytes.begin(), bytes.begin() + 100);
  CHECK(*std::max_element(bytes.begin(), bytes.end()) == early);
  CHECK(early <= model.cache_bytes(100));
  CHECK(model.cache_bytes(1'000'000) == model.cache_bytes(1000));
}

TEST_CASE("state that cannot be cut back goes to a mark, and the model then gives the same bits") {
  const std::string name = GENERATE("qwen3.5", "lfm2", "gemma4", "mixtral");
  const auto model = auto_model<cpu>::load(tiny(name));
  const ids all = reference_run(name).prompt;
  auto input = model.start({ids(all.begin(), all.begin() + 100)});
  for (index_t length = 100; length < 200; ++length) {
    auto output = model(std::move(input));
    CHECK(output.state.cache.bytes() <= model.cache_bytes(length));
    input = output_to_input(std::move(output), prep_next(full<per_batch<token_id>>({1}, all[length])));
  }
  // The prompt is marked at the last multiple of 16 that is 8 before its end, and the row at its last multiple.
  const bool recurs = name == "qwen3.5" || name == "lfm2";
  for (const auto& [asked, mark] : {std::pair<index_t, index_t>{199, 199}, {195, 192}, {150, 80}, {97, 80}, {50, 0}}) {
    CAPTURE(name, asked);
    transformer_state<cpu> state = input.state.fork();
    state.truncate(std::vector{asked});
    CHECK(state.length(0) >= mark);
    CHECK(state.length(0) <= (recurs ? mark : asked));
    const sequences<cpu> row{ids(all.begin(), all.begin() + asked + 1)};
    const auto resumed = model({row, std::move(state)});
    CHECK(host(resumed.logits) == host(model(model.start(row)).logits));
  }
}

TEST_CASE("a second chat turn on a recurrent model reads only its new tokens") {
  const auto model = auto_model<cpu>::load(tiny("qwen3.5"));
  const edited_checkpoint with_text("olmo2");
  with_text.write("chat_template.jinja", "{% for m in messages %}{{ m.content }}.{% endfor %}");
  const auto read_template = [&] { return chat_template::load(with_text.path()); };
  conversation chat(pipeline(model, tokenizer::load(with_text.path()), read_template));
  const generation_options options{.max_new_tokens = 21, .ignore_eos_token = true};
  const generation_statistics first = chat.say("Tell me about the lighthouse", options).statistics;
  const text_result second = chat.say("And then?", options);
  CHECK(second.statistics.tokens_reused == first.tokens_in + first.tokens_out - 1);
}

TEST_CASE("an adapter gives PEFT's logits: given, beside its base, or in a folder of its own") {
  const auto [name, base] = GENERATE(
      table<std::string, std::string>({{"lora", "llama"}, {"lora-everywhere", "llama-bf16-tied"}, {"dora", "gpt2"}}));
  CAPTURE(name);
  const reference_run expected(name);
  const auto error = [&](const auto_model<cpu>& model) {
    return largest_difference(expected.logits_of(model), expected.logits);
  };
  CHECK(error(auto_model<cpu>::load(tiny(base))) > 0.1);
  CHECK(error(auto_model<cpu>::load(tiny(base), {.adapter = tiny(name)})) < 1e-3);

  const edited_checkpoint own(name);
  CHECK_FAILS(own.load(), not_found, "adapter_config.json", base);
  own.edit("adapter_config.json", {{"base_model_name_or_path", tiny(base).string()}});
  CHECK(error(own.load()) < 1e-3);
  CHECK(error(pipeline(own.path()).model()) < 1e-3);

  const edited_checkpoint beside(base);
  if (base == "gpt2") beside.rename("transformer.", "");
  std::filesystem::copy(tiny(name) / "adapter_config.json", beside.path());
  CHECK(beside.error() < 1e-3);
  std::filesystem::copy(tiny(name) / "adapter_model.safetensors", beside.path());
  CHECK(error(beside.load()) < 1e-3);
  CHECK_FAILS(auto_model<cpu>::load(beside.path(), {.adapter = tiny(name)}), unsupported, "adapter");
}

TEST_CASE("a wrapped model with no generation_config.json also ends where its tokenizer ends a turn") {
  const edited_checkpoint folder("llama");
  std::filesystem::remove(folder.path() / "generation_config.json");
  json text = json::parse(folder.bytes("config.json"));
  text["eos_token_id"] = 2;
  folder.write("config.json", json{{"model_type", "llama"}, {"text_config", text}}.dump());
  folder.write("tokenizer_config.json", R"({"eos_token": "<turn>",
      "added_tokens_decoder": {"2": {"content": "<end>"}, "7": {"content": "<turn>"}}})");
  CHECK(folder.load().special_tokens().eos == std::vector<token_id>{2, 7});
}

TEST_CASE("an adapter's tensors for a part that reads images are left out") {
  const edited_checkpoint adapter("lora");
  std::filesystem::rename(adapter.path() / "adapter_model.safetensors", adapter.path() / "model.safetensors");
  adapter.edit_weights([](json& header, std::string& data) {
    header["base_model.model.model.vision_tower.encoder.q_proj.lora_A.weight"] = {
        {"dtype", "F32"}, {"shape", {1, 1}}, {"data_offsets", {data.size(), data.size() + 4}}};
    data.append(4, '\0');
  });
  std::filesystem::rename(adapter.path() / "model.safetensors", adapter.path() / "adapter_model.safetensors");
  const reference_run expected("lora");
  const auto model = auto_model<cpu>::load(tiny("llama"), {.adapter = adapter.path()});
  CHECK(largest_difference(expected.logits_of(model), expected.logits) < 1e-3);
}

TEST_CASE("how an adapter began does not matter, if that left the base as it was") {
  const edited_checkpoint adapter("lora");
  adapter.edit("adapter_config.json",
               {{"init_lora_weights", GENERATE("gaussian", "eva", "orthogonal", "mica", "nora")}});
  const reference_run expected("lora");
  const auto model = auto_model<cpu>::load(tiny("llama"), {.adapter = adapter.path()});
  CHECK(largest_difference(expected.logits_of(model), expected.logits) < 1e-3);
}

TEST_CASE("an adapter that cannot be merged as it is meant is refused") {
  const edited_checkpoint adapter("lora");
  const auto onto = [&](const char* base) { return auto_model<cpu>::load(tiny(base), {.adapter = adapter.path()}); };
  CHECK_FAILS(onto("gpt2"), not_found, "lora_A", "down_proj.weight");
  CHECK_FAILS(onto("qwen3"), shape_mismatch, "lora_B", "[48, 3]", "[80, 3]");
  const auto [key, value] = GENERATE(table<std::string, json>({{"peft_type", "IA3"},
                                                               {"init_lora_weights", "pissa"},
                                                               {"alora_invocation_tokens", {5, 6}},
                                                               {"kasa_config", {{"beta", 0.5}}}}));
  adapter.edit("adapter_config.json", {{key, value}});
  CHECK_FAILS(onto("llama"), unsupported, key);
  std::filesystem::rename(adapter.path() / "adapter_model.safetensors", adapter.path() / "adapter_model.bin");
  CHECK_FAILS(onto("llama"), unsupported, "pickle");
}
