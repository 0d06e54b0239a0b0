// The process is not alone: it forks, and its container or its limits bound it.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "edited_checkpoint.hpp"

namespace {

/// Whether `body` gives true in a child process. The alarm ends one that hangs.
bool holds_in_a_child(const std::function<bool()>& body) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    try {
      ::_exit(body() ? 0 : 1);
    } catch (...) {
      ::_exit(2);
    }
  }
  int status = -1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

/// The files that Linux shows a process of its control groups.
class cgroup_files : public support::scratch_folder {
 public:
  cgroup_files(std::string_view groups, std::string_view mounts) {
    write("proc/self/cgroup", groups);
    write("proc/self/mountinfo", mounts);
  }

  /// The cores and the bytes, or 0 for no limit.
  [[nodiscard]] std::array<index_t, 2> limits() const {
    const detail::container_limits found = detail::read_container_limits(path());
    return {found.cores.value_or(0), found.bytes.value_or(0)};
  }
};

}  // namespace

TEST_CASE("a forked child generates and loads, and so does its parent") {
  const thread_count threads(3);
  const reference_run reference("llama");
  const pipeline before(tiny("llama"));
  const token_id next = before.generate_next_token(reference.prompt);
  const auto works = [&] {
    return largest_difference(reference.logits_of(before.model()), reference.logits) < 1e-3 &&
           before.generate_next_token(reference.prompt) == next &&
           pipeline(tiny("llama")).generate_next_token(reference.prompt) == next;
  };
  CHECK(holds_in_a_child([&] { return works() && holds_in_a_child(works); }));
  CHECK(works());
}

// The sanitizers' allocator neither survives a fork beside other threads nor reports that memory is short.
#if !defined(GRADUS_TEST_SANITIZED)

TEST_CASE("a child can allocate, whatever other threads were doing at the fork") {
  const auto allocates = [] { return zeros<per_batch<float, cpu>>({1}).element_count() == 1; };
  REQUIRE(allocates());
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) const detail::storage block(cpu::id, 4);
  });
  for (int i = 0; i < 50; ++i) REQUIRE(holds_in_a_child(allocates));
}

TEST_CASE("weights that do not fit are named with their bytes") {
  static constexpr std::size_t rows = 1'000'000'000;
  const edited_checkpoint copy("llama-bf16-tied");
  copy.edit("config.json", {{"vocab_size", rows}});
  copy.rename("model.embed_tokens", "unused");
  copy.edit_weights([](json& header, std::string& data) {
    header["lm_head.weight"] = {
        {"dtype", "BF16"}, {"shape", {rows, 24}}, {"data_offsets", {data.size(), data.size() + rows * 48}}};
  });
  const std::filesystem::path file = copy.path() / "model.safetensors";
  std::filesystem::resize_file(file, file_size(file) + rows * 48);  // A hole, which takes no room.
  CHECK(holds_in_a_child([&] {
    const rlimit limit{rows * 40, rows * 40};
    try {
      if (::setrlimit(RLIMIT_AS, &limit) == 0) static_cast<void>(copy.load());
    } catch (const failure& error) {
      return support::failure_with(failure_code::limit_exceeded, "about 480000", "--weights", "about 135000")
          .match(error);
    }
    return false;
  }));
}

#endif

TEST_CASE("the limits of cgroup v2 are the tightest on the way to the root") {
  const cgroup_files files("0::/pods/one\n",
                           "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                           "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  CHECK(files.limits() == std::array<index_t, 2>{0, 0});
  files.write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  files.write("sys/fs/cgroup/pods/one/memory.max", "max\n");
  files.write("sys/fs/cgroup/pods/two/cpu.max", "1000 100000\n");
  CHECK(files.limits() == std::array<index_t, 2>{0, 0});
  files.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  files.write("sys/fs/cgroup/pods/memory.max", "8589934592\n");
  CHECK(files.limits() == std::array<index_t, 2>{3, 8589934592});
  files.write("sys/fs/cgroup/pods/one/cpu.max", "100000 50000\n");
  files.write("sys/fs/cgroup/pods/one/memory.max", "9589934592\n");
  CHECK(files.limits() == std::array<index_t, 2>{2, 8589934592});
  files.write("sys/fs/cgroup/cpu.max", "1000 100000\n");
  files.write("sys/fs/cgroup/memory.high", "4096\n");
  CHECK(files.limits() == std::array<index_t, 2>{1, 4096});
}

TEST_CASE("the limits of cgroup v1, where a container mounts only its own group") {
  const cgroup_files files("5:cpuset:/other\n4:memory:/docker/a b\n2:cpu,cpuacct:/docker/a b\n0::/\n",
                           "31 30 0:27 /docker/a\\040b /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
                           "32 30 0:28 /docker/a\\040b /cg/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
                           "33 30 0:29 /docker/a /cg/foreign ro - cgroup cgroup rw,memory\n"
                           "34 30 0:29 /docker/a\\040b /cg/the\\040memory ro - cgroup cgroup rw,memory\n");
  files.write("cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  files.write("cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  files.write("cg/foreign/memory.limit_in_bytes", "4096\n");
  CHECK(files.limits() == std::array<index_t, 2>{0, 0});
  files.write("cg/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  files.write("cg/the memory/memory.limit_in_bytes", "536870912\n");
  CHECK(files.limits() == std::array<index_t, 2>{4, 536870912});
  files.write("cg/the memory/memory.stat", "rss 8192\nhierarchical_memory_limit 268435456\ntotal_rss 8192\n");
  CHECK(files.limits() == std::array<index_t, 2>{4, 268435456});
}

TEST_CASE("the top of a namespace does not limit a process that was moved out of it") {
  const cgroup_files files("0::/..inside\n", "30 22 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
  files.write("cg/memory.max", "4096\n");
  CHECK(files.limits() == std::array<index_t, 2>{0, 4096});
  files.write("proc/self/cgroup", "0::/../outside\n");
  CHECK(files.limits() == std::array<index_t, 2>{0, 0});
}

TEST_CASE("a system without control groups sets no limit") {
  CHECK(cgroup_files("", "").limits() == std::array<index_t, 2>{0, 0});
  CHECK(!detail::read_container_limits(support::scratch_folder().path()).cores);
}
