// hub::resolve as a program, so that each test has its own process, environment and limits.
//
//   hub_resolve NAME [--revision R] [--no-weights] [--bar] [--stop-at BYTES] [--stop-after MILLISECONDS] [--threads N]
//               [--sigpipe] [--certificates FILE]
//
// It prints a JSON line for each progress report, and then one for each thread's folder or failure.

#include <chrono>
#include <csignal>
#include <cstdint>
#include <future>
#include <iostream>
#include <limits>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/hub.hpp>

namespace {

using gradus::failure_code;
using nlohmann::json;

std::string name_of(failure_code code) {
  switch (code) {
    case failure_code::invalid_argument: return "invalid_argument";
    case failure_code::limit_exceeded: return "limit_exceeded";
    case failure_code::not_found: return "not_found";
    case failure_code::io: return "io";
    case failure_code::bad_format: return "bad_format";
    case failure_code::unsupported: return "unsupported";
    case failure_code::network: return "network";
    case failure_code::access_denied: return "access_denied";
    case failure_code::cancelled: return "cancelled";
    default: return "other";
  }
}

void print(const json& line) { std::cout << line.dump() + '\n' << std::flush; }

json outcome_of(const std::string& name, const gradus::hub::options& how) {
  try {
    return {{"folder", gradus::hub::resolve(name, how).string()}};
  } catch (const gradus::failure& error) {
    return {{"code", name_of(error.code())}, {"message", error.what()}};
  }
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  std::stop_source stopper;
  std::uint64_t stop_at = std::numeric_limits<std::uint64_t>::max();
  std::size_t threads = 1;
  std::jthread timer;

  gradus::hub::options how{.cancel = stopper.get_token()};
  how.on_progress = [&](const gradus::hub::progress& now) {
    print({{"file", now.file}, {"done", now.done}, {"total", now.total}});
    if (now.done >= stop_at) stopper.request_stop();
  };
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string& flag = arguments[i];
    if (flag == "--revision") how.revision = arguments.at(++i);
    if (flag == "--certificates") how.certificate_file = arguments.at(++i);
    if (flag == "--no-weights") how.fetch_weights = false;
    if (flag == "--bar") how.on_progress = gradus::hub::progress_bar();
    if (flag == "--sigpipe") {
      how.on_progress = [](const gradus::hub::progress& now) {
        if (now.done < now.total) std::raise(SIGPIPE);  // Within the transfer, as a TLS library may.
      };
    }
    if (flag == "--stop-at") stop_at = std::stoull(arguments.at(++i));
    if (flag == "--threads") threads = std::stoull(arguments.at(++i));
    if (flag == "--stop-after") {
      timer = std::jthread([&stopper, delay = std::chrono::milliseconds(std::stoll(arguments.at(++i)))] {
        std::this_thread::sleep_for(delay);
        stopper.request_stop();
      });
    }
  }

  std::vector<std::future<json>> outcomes(threads);
  for (auto& outcome : outcomes) outcome = std::async(std::launch::async, outcome_of, arguments.at(0), how);
  for (auto& outcome : outcomes) print(outcome.get());
}
