// Safetensors, the hub's names and cache, and Linux's control groups. Nothing here makes a request.

#include <cstdio>

#include <gradus/io/hub/damage.hpp>
#include <gradus/io/hub/reference.hpp>
#include <gradus/io/safetensors.hpp>
#include <gradus/runtime/machine.hpp>

#include "targets.hpp"

namespace {

using namespace gradus;
using namespace fuzz;

/// The input is a header, so that its length is right, or else a whole file.
void read_safetensors(std::string_view text) {
  const support::scratch_folder folder;
  const auto path =
      folder.write("file", text.starts_with('{') ? safetensors_of(std::string(text), std::string(64, 'x')) : text);
  (void)detail::hub::may_be_cut_off(path, "config.json", {});
  const bool is_cut_off = detail::hub::may_be_cut_off(path, "model.safetensors", {});
  const detail::safetensors_file file(path);
  (void)file.metadata("format");
  (void)file.totals();
  for (const std::string& name : file.names()) (void)file.read(name);
  require(!is_cut_off || file.metadata("data_offsets"));
}

void read_hub_name(std::string_view text) try {
  require(detail::hub::is_repository_name(detail::hub::reference_in(text).name));
} catch (const std::filesystem::filesystem_error& error) {
  detail::fail(failure_code::io, error.what());  // As `hub::resolve` does.
}

constexpr std::string_view made_up_root = "made-up:";
std::string cgroup_input;

/// The input is several files, each after a form feed and its name on a line. Folders do not count.
std::FILE* open_in_input(std::string_view path) {
  const std::string heading = detail::concat('\f', path.substr(path.rfind('/') + 1), '\n');
  const std::size_t found = cgroup_input.find(heading);
  if (found == std::string::npos) return nullptr;
  const std::size_t begin = found + heading.size();
  return ::fmemopen(cgroup_input.data() + begin, std::min(cgroup_input.find('\f', begin), cgroup_input.size()) - begin,
                    "r");
}

void read_cgroups(std::string_view text) {
  cgroup_input = text;
  const detail::container_limits limits = detail::read_container_limits(std::string(made_up_root));
  require(limits.cores.value_or(1) > 0 && limits.bytes.value_or(1) > 0);
}

const named_targets file_targets{
    {"safetensors", read_safetensors}, {"hub_names", read_hub_name}, {"cgroups", read_cgroups}};

}  // namespace

// The linker sends `fopen` here, so that no path in an input reaches a real file.
std::FILE* real_fopen(const char* path, const char* mode) asm("__real_fopen");
std::FILE* wrapped_fopen(const char* path, const char* mode) asm("__wrap_fopen");

std::FILE* wrapped_fopen(const char* path, const char* mode) {
  return std::string_view(path).starts_with(made_up_root) ? open_in_input(path) : real_fopen(path, mode);
}
