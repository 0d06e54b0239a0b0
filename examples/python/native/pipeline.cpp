// Fetching, packing and loading a model, and those calls of a pipeline that need no backend.

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <tuple>
#include <utility>

#include <gradus/pack.hpp>

#include "../../weight_names.hpp"
#include "bindings.hpp"

namespace native {
namespace {

using std::filesystem::path;

gradus::hub::options fetching(std::string revision, bool weights, const path& certificates,
                              const std::stop_source& cancel) {
  return {.revision = std::move(revision),
          .fetch_weights = weights,
          .on_progress = gradus::hub::progress_bar(),
          .cancel = cancel.get_token(),
          .certificate_file = certificates};
}

/// An adapter's folder stands for a base model, which may still have to be fetched.
pipeline load(const path& folder, std::string_view weights, std::string_view activations, const path& adapter,
              std::optional<gradus::tokenizer> words, const path& certificates, const std::stop_source& cancel) {
  const auto end_on_request = [cancel](const gradus::hub::progress& /*now*/) {
    if (cancel.stop_requested()) throw gradus::failure(gradus::failure_code::cancelled, "the loading was cancelled");
  };
  const gradus::load_options loading{.weights = weight_format_named(weights),
                                     .adapter = adapter,
                                     .activations = activation_format_named(activations),
                                     .on_progress = end_on_request};
  if (!words) return pipeline(folder, loading, fetching("main", true, certificates, cancel));
  return {gradus::auto_model<>::load(folder, loading), std::move(words),
          [folder] { return gradus::chat_template::load(folder); }};
}

void pack(const path& source, const path& output, std::string_view weights, const path& adapter,
          std::optional<index_t> calibration_samples, index_t threads, bool shows_progress, const path& certificates,
          const std::stop_source& cancel) {
  const gradus::thread_count own_threads(threads);
  gradus::pack_options options{
      .weights = weight_format_named(weights), .adapter = adapter, .cancel = cancel.get_token()};
  options.calibration_samples = calibration_samples.value_or(options.calibration_samples);
  if (shows_progress) options.on_progress = gradus::hub::progress_bar();
  gradus::pack(source, output, options, fetching("main", true, certificates, cancel));
}

nb::typed<nb::dict, nb::str, nb::any> config_of(const pipeline& self) {
  const gradus::model_config& config = self.config();
  nb::dict fields;
  fields["model_type"] = config.model_type;
  fields["vocab_size"] = config.vocab_size;
  fields["hidden_size"] = config.hidden_size;
  fields["num_attention_heads"] = config.heads;
  fields["num_kv_heads"] = config.kv_heads;
  fields["num_hidden_layers"] = config.layers;
  fields["intermediate_size"] = config.intermediate_size;
  fields["max_length"] = config.max_positions;
  fields["is_encoder_decoder"] = config.is_encoder_decoder;
  fields["eos_token_ids"] = nb::tuple(nb::cast(self.model().special_tokens().eos));
  fields["pad_token_id"] = self.model().special_tokens().pad;
  return fields;
}

auto score(const pipeline& self, const token_ids& prompt, const std::vector<token_ids>& continuations,
           std::string_view options) {
  std::vector<std::tuple<std::vector<float>, double, best_tokens>> all;
  for (gradus::continuation_score& each :
       gradus::score(self.model(), gradus::sequences<>{prompt}, continuations, gradus::parse_options(options)))
    all.emplace_back(std::move(each.logprobs), each.perplexity, pairs_of(each.top_logprobs));
  return all;
}

void bind_folders(nb::module_& module) {
  nb::class_<std::stop_source>(module, "Cancellation")
      .def(nb::init<>())
      .def("request", [](std::stop_source& self) { self.request_stop(); })
      .def("requested", [](const std::stop_source& self) { return self.stop_requested(); });

  module.def(
      "resolve",
      [](const path& name, std::string revision, bool weights, const path& certificates,
         const std::stop_source& cancel) {
        return gradus::hub::resolve(name, fetching(std::move(revision), weights, certificates, cancel));
      },
      "name"_a, "revision"_a, "weights"_a, "certificates"_a, "cancellation"_a, without_gil());
  module.def("pack", &pack, "source"_a, "output"_a, "weights"_a, "adapter"_a, "calibration_samples"_a.none(),
             "threads"_a, "progress"_a, "certificates"_a, "cancellation"_a, without_gil());
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_folders(module);
  nb::class_<pipeline>(module, "Pipeline")
      .def_static("load", &load, "folder"_a, "weights"_a, "activations"_a, "adapter"_a, "tokenizer"_a.none(),
                  "certificates"_a, "cancellation"_a, without_gil())
      .def("config", &config_of)
      .def("has_tokenizer", &pipeline::has_tokenizer)
      .def("tokenizer", &pipeline::tokenizer, nb::rv_policy::copy)
      .def("text_folder", &pipeline::text_folder)
      .def("matcher", &pipeline::matcher, "grammar"_a, without_gil())
      .def("score", &score, "prompt"_a, "continuations"_a, "options"_a, without_gil())
      .def(
          "generate_next_token",
          [](const pipeline& self, const token_ids& ids, std::string_view options) {
            return self.generate_next_token(ids, gradus::parse_options(options));
          },
          "ids"_a, "options"_a, without_gil());
}

}  // namespace native
