// Transcribes up to 30 seconds of speech with five beams. Usage: transcribe SOUND [MODEL]
// The tokens go to standard error.

#include <iostream>
#include <vector>

#include <gradus/hub.hpp>
#include <gradus/tokenizer.hpp>

#include "sound.hpp"
#include "whisper.hpp"

using namespace gradus;
using model_type = pretrained<speech::whisper>;

namespace {

std::vector<token_id> ids_in(const config_file& settings, std::string_view key) {
  const std::vector<double> numbers = settings.numbers(key);
  return {numbers.begin(), numbers.end()};
}

/// The language that the model finds most likely after the start token.
token_id language_of(const model_type& model, const sequences<cpu>& start, const config_file& languages) {
  const auto logits = model(model.start(start)).logits;
  token_id best = -1;
  for (const config_file::entry& each : languages.entries()) {
    const auto id = languages.get<token_id>(each.key);
    if (best < 0 || logits(0, 0, id) > logits(0, 0, best)) best = id;
  }
  return best;
}

void transcribe(const std::string& path, const std::string& name) {
  const std::vector<float> samples = sound::read(path);
  const auto folder = hub::resolve(name);
  // Whisper's generation_config.json describes its prompt, in keys that only this program knows.
  const auto model = model_type::load(folder, {.generation_config = false});
  const config_file settings(folder / "generation_config.json");
  const prompt_payload heard = sound::spectrogram(samples, config_file(folder / "config.json").size("num_mel_bins"));

  std::vector<token_id> prompt{settings.get<token_id>("decoder_start_token_id")};
  if (settings.get("is_multilingual", false)) {
    prompt.push_back(language_of(model, sequences<cpu>{prompt}.with_payloads({heard}), settings.section("lang_to_id")));
    prompt.push_back(settings.section("task_to_id").get<token_id>("transcribe"));
  }
  prompt.push_back(settings.get<token_id>("no_timestamps_token_id"));

  generation_options options{.max_length = model.position_limit(), .num_beams = 5};
  options.suppress_tokens = ids_in(settings, "suppress_tokens");
  options.begin_suppress_tokens = ids_in(settings, "begin_suppress_tokens");
  const auto result = generate(model, sequences<cpu>{prompt}, options, {.payloads = {heard}});
  const std::vector<token_id>& ids = result.sequences[0][0].ids;
  for (const token_id id : ids) std::cerr << id << ' ';
  std::cerr << '\n';
  std::cout << tokenizer::load(folder).decode(ids, {.skip_special_tokens = true}) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw std::runtime_error("usage: transcribe SOUND [MODEL]");
  transcribe(argv[1], argc > 2 ? argv[2] : "openai/whisper-tiny");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
