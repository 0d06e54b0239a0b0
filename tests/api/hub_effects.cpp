// What the options of the hub in 0.1.0 choose from a cache. Nothing is fetched.

#include <cstdlib>
#include <optional>
#include <string>

#include <gradus/hub.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace api_0_2::hub_effects {

/// Sets a variable of the environment while it lives.
class variable {
 public:
  variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    ::setenv(name, value.c_str(), 1);
  }
  variable(const variable&) = delete;
  variable& operator=(const variable&) = delete;
  ~variable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST_CASE("0.1: revision and fetch_weights decide which snapshot will do") {
  const support::scratch_folder cache;
  const variable offline("HF_HUB_OFFLINE", "1");
  const variable place("HF_HUB_CACHE", cache.path().string());
  const std::filesystem::path repository = "models--owner--model";
  const auto add = [&](const std::string& revision, const std::string& commit) {
    cache.write(repository / "refs" / revision, commit);
    for (const char* file : {"config.json", "tokenizer.json"})
      cache.write(repository / "snapshots" / commit / file, "{}");
    return cache.path() / repository / "snapshots" / commit;
  };
  const std::filesystem::path newest = add("main", std::string(40, 'a'));
  const std::filesystem::path tagged = add("v1", std::string(40, 'b'));
  CHECK(gradus::hub::resolve("owner/model", {.fetch_weights = false}) == newest);
  CHECK(gradus::hub::resolve("owner/model", {.revision = "v1", .fetch_weights = false}) == tagged);
  CHECK_FAILS(gradus::hub::resolve("owner/model", {.fetch_weights = true}), network);
}

}  // namespace api_0_2::hub_effects
