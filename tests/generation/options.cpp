#include "fixtures.hpp"

TEST_CASE("options as text") {
  const generation_options o = parse_options(
      R"( do_sample, !use_cache,top_k:int=40,temperature:float = 0.5,early_stopping=never,seed=18446744073709551615,)"
      R"(eos_token_id=7,bad_words_ids=[[1,2],[3]],sequence_bias=[[[4],-1.5]],stop_strings=["a,=]","\n\"\u00e9\ud83e\udd8a"],)");
  CHECK((o.do_sample == true && o.use_cache == false && o.top_k == 40 && o.temperature == 0.5 && !o.top_p));
  CHECK((o.early_stopping == early_stopping::never && o.seed == ~std::uint64_t{0} && o.eos_token_id == ids{7}));
  CHECK(*o.bad_words_ids == std::vector<ids>{{1, 2}, {3}});
  CHECK((o.sequence_bias->at(0).tokens == ids{4} && o.sequence_bias->at(0).bias == -1.5));
  CHECK(*o.stop_strings == std::vector<std::string>{"a,=]", "\n\"é🦊"});
  CHECK(*parse_options("stop_strings=THE END").stop_strings == std::vector<std::string>{"THE END"});
  CHECK(parse_options("early_stopping").early_stopping == early_stopping::when_full);
  CHECK(option_help().find("  top_p:float\n") != std::string::npos);
}

TEST_CASE("bad option text names the key") {
  CHECK_FAILS(parse_options("temprature=1"), invalid_argument, "'temprature'", "'temperature'");
  CHECK_FAILS(parse_options("beams:int=2"), invalid_argument, "'num_beams'");
  CHECK_FAILS(parse_options("!do_smaple"), invalid_argument, "'do_sample'");
  CHECK_FAILS(parse_options("top_k"), invalid_argument, "top_k", "int");
  CHECK_FAILS(parse_options("top_k=1.5"), invalid_argument, "top_k", "1.5");
  CHECK_FAILS(parse_options("top_k=1=2"), invalid_argument, "top_k");
  CHECK_FAILS(parse_options("top_k:float=1"), invalid_argument, "top_k", "float");
  CHECK_FAILS(parse_options("do_sample=tomato"), invalid_argument, "do_sample", "tomato");
  CHECK_FAILS(parse_options("seed=-1"), invalid_argument, "seed");
  CHECK_FAILS(parse_options("top_p=1,top_p=0.5"), invalid_argument, "top_p", "twice");
  CHECK_FAILS(parse_options("bad_words_ids=[1,2]"), invalid_argument, "bad_words_ids");
  CHECK_FAILS(parse_options(R"(stop_strings=["a)"), invalid_argument, "not closed");
}

TEST_CASE("strings that are not quoted as in JSON are refused with the right spelling") {
  const std::string value =
      GENERATE(R"(['\n'])", R"([\n])", R"(\nUser:)", "['END']", "'END'", "['a', 'b']", "[',']", R"(["a", 'b'])",
               "[a,'b',c]", R"-(("END"))-", R"({"END"})", R"([["END"]])", R"('["END"]')", "[“END”]", "[‘END’]");
  CHECK_FAILS(parse_options("stop_strings=" + value), invalid_argument, value, R"(["\n","END"])");
}

TEST_CASE("a plain word needs no quotes") {
  using strings = std::vector<std::string>;
  for (const std::string word : {"it's", "'''", "```", "'s", R"(\boxed)", "</s>", "f(x)", R"(say "hi")"})
    CHECK(*parse_options("stop_strings=" + word).stop_strings == strings{word});
  CHECK(*parse_options(R"(stop_strings=[END, "'a'", "\\n"])").stop_strings == strings{"END", "'a'", R"(\n)"});
}

TEST_CASE("an option that is out of range, or would do nothing, is refused by name") {
  const auto [text, key] = GENERATE(table<std::string, std::string>({
      {"temperature=0.7", "temperature"},
      {"top_p=0.9,num_beams=2", "top_p"},
      {"do_sample,top_p=2", "top_p"},
      {"do_sample,temperature=nan", "temperature"},
      {"length_penalty=2", "length_penalty"},
      {"num_return_sequences=2", "num_return_sequences"},
      {"num_beams=2,num_return_sequences=3", "num_return_sequences"},
      {"num_beams=0", "num_beams"},
      {"max_new_tokens=0", "max_new_tokens"},
      {"reuse_cache", "reuse_cache"},
      {"!static_shapes,bucket_width=8", "bucket_width"},
      {"stop_strings=x", "stop_strings"},
  }));
  CHECK_FAILS(generate(scripted(count_up), sequences<cpu>{{0}}, parse_options(text)), invalid_argument, key);
}

TEST_CASE("the call's options lie over the model's, whose idle ones are no error") {
  using plain = decltype(scripted(count_up));
  struct opinionated : plain {
    [[nodiscard]] generation_options default_options() const { return {.max_new_tokens = 2, .top_p = 0.5}; }
  };
  const opinionated model{scripted(count_up)};
  const auto length = [&](const char* text) {
    return generate(model, sequences<cpu>{{0}}, parse_options(text)).sequences[0][0].ids.size();
  };
  CHECK(length("") == 2);
  CHECK(length("max_length=5") == 4);
  CHECK(length("temperature=0,max_new_tokens=3") == 3);
  CHECK_FAILS(length("num_beams=100000"), limit_exceeded, "num_beams", "1024");
  CHECK_FAILS(length("kv_cache_fp8"), unsupported, "kv_cache_fp8");
}
