#include <gradus/pack.hpp>

#include "interrupts.hpp"
#include "setup.hpp"

namespace cli {

exit_status pack(const arguments& given) try {
  if (is_gguf(given.model))
    throw std::runtime_error(given.model + ": a GGUF file cannot be packed; name its checkpoint");
  interruptible::listen({SIGINT, SIGTERM});
  const gradus::thread_count threads(given.threads);
  gradus::pack_options options{.weights = weight_format_named(given.packing.weights),
                               .adapter = given.adapter.empty() ? "" : fetch(given.adapter, "main", true),
                               .progress = gradus::hub::progress_bar()};
  options.samples = given.packing.samples.value_or(options.samples);
  const std::filesystem::path source = fetch(given.model, given.revision, true);
  const interruptible running;
  options.cancel = running.token();
  gradus::pack(source, given.packing.output, options);
  return success;
} catch (const gradus::failure& error) {
  if (error.code() != gradus::failure_code::cancelled) throw;
  return interrupted;
}

}  // namespace cli
