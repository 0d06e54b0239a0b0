#pragma once

// One HTTP exchange over libcurl. Redirects and retries are left to the caller, who decides where a token may go.

#include <array>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <new>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <curl/curl.h>

#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/io/hub/sigpipe.hpp>
#include <gradus/io/hub/url.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

inline void fail_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(failure_code::cancelled, "hub::resolve: stopped on request");
}

struct reply {
  CURLcode transport = CURLE_OK;  ///< Anything else means that the reply is cut short or never came.
  std::string transport_message;
  int status = 0;
  std::map<std::string, std::string, std::less<>> headers;  ///< Names are in lower case.

  [[nodiscard]] std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? std::string_view(found->second) : std::string_view();
  }
  [[nodiscard]] bool arrived() const { return transport == CURLE_OK; }
  [[nodiscard]] bool has_content() const { return status == 200 || status == 206; }
  [[nodiscard]] bool succeeded() const { return arrived() && has_content(); }
  [[nodiscard]] bool redirects() const { return arrived() && status / 100 == 3 && !header("location").empty(); }
};

/// Takes the content piece by piece, with the reply's headers. It may throw.
using content_sink = std::function<void(const reply&, std::string_view bytes)>;

/// Keeps its connections open between requests.
class http_session {
 public:
  http_session(std::stop_token stop, const std::string& certificate_file) : stop_(std::move(stop)) {
    if (!settings_.certificate_file && !certificate_file.empty()) settings_.certificate_file = certificate_file;
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) handle_.reset(curl_easy_init());
    if (!handle_) fail(failure_code::network, "hub::resolve: libcurl could not start");
  }

  /// Sends GET, or HEAD if there is no sink.
  reply send(const url& target, const std::vector<std::string>& headers, const content_sink& sink) {
    fail_if_stopped(stop_);
    exchange current{.sink = &sink};
    const header_list lines = list_of(headers);
    std::array<char, CURL_ERROR_SIZE> message{};

    configure(/*with_content=*/sink != nullptr);
    set(CURLOPT_URL, target.text.c_str());
    set(CURLOPT_HTTPHEADER, lines.get());
    set(CURLOPT_ERRORBUFFER, message.data());
    set(CURLOPT_HEADERDATA, &current);
    set(CURLOPT_WRITEDATA, &current);
    [[maybe_unused]] const sigpipe_guard guard;
    const CURLcode outcome = curl_easy_perform(handle_.get());
    curl_easy_reset(handle_.get());  // The handle outlives the locals that it points to.

    if (current.thrown) std::rethrow_exception(current.thrown);
    fail_if_stopped(stop_);
    current.answer.transport = outcome;
    current.answer.transport_message = message[0] != '\0' ? message.data() : curl_easy_strerror(outcome);
    return std::move(current.answer);
  }

 private:
  using header_list = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  struct exchange {
    const content_sink* sink = nullptr;
    reply answer{};
    std::exception_ptr thrown{};

    void take_header(std::string_view line) {
      if (line.starts_with("HTTP/")) {  // An interim reply such as 103 may have come first.
        answer.headers.clear();
        answer.status = static_cast<int>(leading_number(line.substr(line.find(' ') + 1, 3)).value_or(0));
      } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        answer.headers[lowercase(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
      }
    }

    void take_content(std::string_view bytes) {
      if (*sink && answer.has_content()) (*sink)(answer, bytes);
    }
  };

  /// An exception must not unwind through libcurl, so it is parked, and a short count ends the transfer.
  template <void (exchange::*Take)(std::string_view)>
  static std::size_t receive(char* bytes, std::size_t /*always_one*/, std::size_t count, void* state) noexcept {
    auto& current = *static_cast<exchange*>(state);
    try {
      (current.*Take)({bytes, count});
      return count;
    } catch (...) {
      current.thrown = std::current_exception();
      return 0;
    }
  }

  /// Closing a TLS connection writes to it.
  static void close(CURL* handle) {
    [[maybe_unused]] const sigpipe_guard guard;
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_cleanup(handle);
  }

  static int poll_stop(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
    return static_cast<std::stop_token*>(stop)->stop_requested() ? 1 : 0;
  }

  static header_list list_of(const std::vector<std::string>& headers) {
    header_list list(nullptr, curl_slist_free_all);
    for (const std::string& header : headers) {
      curl_slist* head = curl_slist_append(list.get(), header.c_str());
      if (head == nullptr) throw std::bad_alloc();
      if (!list) list.reset(head);
    }
    return list;
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  void configure(bool with_content) {
    set(CURLOPT_USERAGENT, "gradus");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_HEADERFUNCTION, &receive<&exchange::take_header>);
    set(CURLOPT_WRITEFUNCTION, &receive<&exchange::take_content>);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &poll_stop);
    set(CURLOPT_XFERINFODATA, &stop_);
    if (settings_.certificate_file) set(CURLOPT_CAINFO, settings_.certificate_file->c_str());
    if (settings_.certificate_folder) set(CURLOPT_CAPATH, settings_.certificate_folder->c_str());

    if (with_content) {
      // A large file may take any time, so only a stall counts as a timeout.
      set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(settings_.stall_timeout.count()));
      set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(settings_.stall_timeout.count()));
      set(CURLOPT_LOW_SPEED_LIMIT, 1L);
      set(CURLOPT_BUFFERSIZE, 512L * 1024);
    } else {
      set(CURLOPT_NOBODY, 1L);
      set(CURLOPT_TIMEOUT, static_cast<long>(settings_.metadata_timeout.count()));
    }
  }

  network_settings settings_;
  std::stop_token stop_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{nullptr, close};
};

}  // namespace gradus::detail::hub
