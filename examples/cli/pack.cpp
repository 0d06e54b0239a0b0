#include <gradus/pack.hpp>

#include "interrupts.hpp"
#include "setup.hpp"

namespace cli {

exit_status pack(const arguments& given) try {
  if (is_gguf(given.model))
    throw std::runtime_error(given.model + ": a GGUF file cannot be packed; name its checkpoint");
  if (given.packing.calibration_samples && !given.packing.weights.starts_with('q'))
    throw std::runtime_error(
        "--calibration-samples has no effect with these weights: only q8, q6 and q4 are calibrated");
  refuse_gguf_folder(given.model);
  interruptible::listen({SIGINT, SIGTERM, SIGHUP});
  const gradus::thread_count threads(given.threads);
  gradus::pack_options options{.weights = weight_format_named(given.packing.weights),
                               .adapter = given.adapter,
                               .on_progress = gradus::hub::progress_bar()};
  options.calibration_samples = given.packing.calibration_samples.value_or(options.calibration_samples);
  const interruptible running;
  options.cancel = running.token();
  gradus::pack(given.model, given.packing.output, options,
               {.revision = given.revision, .on_progress = options.on_progress, .cancel = options.cancel});
  return success;
} catch (const gradus::failure& error) {
  if (error.code() != gradus::failure_code::cancelled) throw;
  return interrupted;
}

}  // namespace cli
