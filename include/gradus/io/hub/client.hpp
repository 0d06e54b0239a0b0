#pragma once

// The Hub's protocol for one repository. Everything goes through {endpoint}/{name}/resolve/{revision}/{file}, the one
// route that every mirror has.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/io/hub/blob.hpp>
#include <gradus/io/hub/http.hpp>
#include <gradus/io/hub/names.hpp>
#include <gradus/io/hub/options.hpp>
#include <gradus/io/hub/retry.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/io/hub/url.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

class client {
 public:
  /// A caller that `has_fallback` would rather use it than wait for a Hub that does not answer.
  client(std::string_view name, gradus::hub::options how, bool has_fallback)
      : name_(name), how_(std::move(how)), has_fallback_(has_fallback), session_(how_.cancel, how_.certificate_file) {}

  /// Whether the Hub has shown that it serves this repository to us.
  [[nodiscard]] bool has_answered() const { return has_answered_; }

  /// The commit that the revision is at. A mirror tells it only for a file that exists, so this may give nothing.
  std::optional<std::string> find_commit(std::string_view file) {
    const reply answer = head(how_.revision, file, [](const reply& hop) { return is_commit(commit_in(hop)); });
    if (!answer.succeeded() && !answer.redirects() && !says_absent(answer)) refuse(answer, file);
    if (is_commit(commit_in(answer))) {
      has_answered_ = true;
      return std::string(commit_in(answer));
    }
    if (!says_absent(answer)) refuse_header("X-Repo-Commit");
    return std::nullopt;
  }

  struct lookup {
    std::optional<file_metadata> found{};
    bool is_certain = true;  ///< False if the file may be there after all, so its absence should not be recorded.
  };

  lookup look_up(std::string_view commit, std::string_view file) {
    // A large file redirects to storage that knows nothing of it. The redirect itself carries the facts.
    // A small one redirects within the Hub, which is followed to learn its size.
    const reply answer = head(commit, file, [](const reply& hop) {
      const bool leads_to_size = hop.header("x-linked-size").empty() && hop.header("location").starts_with('/');
      return !hop.header("x-linked-etag").empty() && !leads_to_size;
    });
    // Until the repository is known to exist, a bare 404 may be about the repository.
    if (says_absent(answer)) return {.is_certain = has_answered_ || !answer.header("x-error-code").empty()};
    // Mirrors built on object stores answer 403 for what they lack.
    const bool is_bare = answer.header("x-error-code").empty() && answer.header("x-error-message").empty();
    if (has_answered_ && answer.status == 403 && is_bare) return {.is_certain = false};
    if (!answer.succeeded() && !answer.redirects()) refuse(answer, file);

    const auto either = [&](std::string_view first, std::string_view second) {
      return answer.header(answer.header(first).empty() ? second : first);
    };
    std::string_view etag = either("x-linked-etag", "etag");
    etag = trimmed(etag.substr(etag.starts_with("W/") ? 2 : 0), "\"");
    if (!is_file_name(etag)) refuse_header("ETag");
    has_answered_ = true;
    const auto size = answer.redirects() ? answer.header("x-linked-size") : either("x-linked-size", "content-length");
    return {.found = file_metadata{std::string(etag), leading_number(size)}};
  }

  /// Brings the rest of a file, over as many connections as it takes.
  void download(std::string_view commit, std::string_view file, partial_blob& blob) {
    backoff waits(how_.cancel);
    for (std::uint64_t furthest = blob.size(); !blob.is_full();) {
      const bool resumes = blob.size() > 0;
      const reply answer = get(commit, file, blob);
      if (answer.succeeded()) return;
      if (resumes && answer.status == 416) {
        blob.clear();
      } else if (blob.size() > furthest && is_transient(answer)) {
        furthest = blob.size();
        waits.reset();
      } else if (!waits.wait_after(answer)) {
        refuse(answer, file);
      }
    }
  }

 private:
  using reply_test = bool (*)(const reply&);
  static constexpr int max_redirects = 20;

  static std::string_view commit_in(const reply& answer) { return answer.header("x-repo-commit"); }

  static bool says_absent(const reply& answer) {
    const std::string_view code = answer.header("x-error-code");
    return answer.arrived() && answer.status == 404 && (code.empty() || code == "EntryNotFound");
  }

  /// The Hub's own words, which alone tell of a wrong token or a disabled model. They may end up on a terminal.
  static std::string remark_in(const reply& answer) {
    std::string remark(answer.header("x-error-message").substr(0, 300));
    std::erase_if(remark, [](char c) { return c < ' ' || c > '~'; });
    return remark.empty() ? remark : concat("; it says \"", remark, '"');
  }

  reply head(std::string_view revision, std::string_view file, reply_test is_enough) {
    for (backoff waits(how_.cancel);;) {
      reply answer = follow(address_of(revision, file), {}, nullptr, is_enough);
      const bool gives_up_at_once = !has_answered_ && (has_fallback_ || is_unreachable(answer));
      if (gives_up_at_once || !waits.wait_after(answer)) return answer;
    }
  }

  /// Each attempt starts at the Hub, because the signed address of the last one may have expired.
  reply get(std::string_view commit, std::string_view file, partial_blob& blob) {
    std::vector<std::string> headers;
    if (blob.size() > 0) headers.push_back(concat("Range: bytes=", blob.size(), '-'));
    const std::optional<std::uint64_t> size = blob.expected().size;
    bool is_first_piece = true;

    const content_sink sink = [&](const reply& answer, std::string_view bytes) {
      if (std::exchange(is_first_piece, false)) {
        if (answer.status == 200) {
          blob.clear();  // The server ignored the range and starts again.
        } else if (!answer.header("content-range").starts_with(concat("bytes ", blob.size(), '-'))) {
          refuse_header("Content-Range");
        }
      }
      if (size && bytes.size() > *size - blob.size()) {
        blob.discard();
        fail(failure_code::network, name_, ": ", file, ": the server sent more than the ", *size,
             " bytes it announced");
      }
      blob.append(bytes);
      // The report that says "done" is made by the caller, once the hash is known to be right.
      if (how_.on_progress && !blob.is_full()) how_.on_progress({file, blob.size(), size.value_or(0)});
      fail_if_stopped(how_.cancel);
    };
    return follow(address_of(commit, file), headers, sink, [](const reply&) { return false; });
  }

  reply follow(url target, const std::vector<std::string>& headers, const content_sink& sink, reply_test is_enough) {
    for (int hop = 0; hop <= max_redirects; ++hop) {
      std::vector<std::string> lines = headers;
      lines.emplace_back("Accept-Encoding: identity");  // Sizes and ranges must count the bytes of the file.
      if (!token_.empty() && target.origin == endpoint_.origin) lines.push_back("Authorization: Bearer " + token_);
      reply answer = session_.send(target, lines, sink);
      last_origin_ = target.origin;
      if (!answer.redirects() || is_enough(answer)) return answer;

      std::optional<url> next = url::parse(std::string(answer.header("location")), &target);
      if (!next) refuse_header("Location");
      target = std::move(*next);
    }
    fail(failure_code::network, name_, ": ", last_origin_, " redirects more than ", max_redirects, " times");
  }

  [[nodiscard]] url address_of(std::string_view revision, std::string_view file) const {
    return {concat(trimmed(endpoint_.text, "/"), '/', name_, "/resolve/", percent_encoded(revision), '/',
                   percent_encoded(file, "/")),
            endpoint_.origin};
  }

  static url checked_endpoint() {
    const std::string text = endpoint_url();
    if (auto parsed = url::parse(text)) return std::move(*parsed);
    fail(failure_code::invalid_argument, "HF_ENDPOINT: \"", text, "\" is not an http:// or https:// address");
  }

  [[noreturn]] void refuse_header(std::string_view header) const {
    fail(failure_code::network, name_, ": the reply of ", last_origin_, " has no usable ", header,
         " header; check HF_ENDPOINT and any proxy");
  }

  [[noreturn]] void refuse(const reply& answer, std::string_view file) const {
    using enum failure_code;
    if (!answer.arrived()) {
      fail(network, name_, has_answered_ ? ": " : ": no such folder, and ", "could not fetch ", file, " from ",
           last_origin_, ": ", answer.transport_message);
    }
    const std::string_view code = answer.header("x-error-code");
    const std::string_view advice =
        token_.empty() ? "set HF_TOKEN to a token that may read it" : "check that your token is valid and may read it";
    if (code == "RevisionNotFound") fail(not_found, name_, ": there is no revision \"", how_.revision, '"');
    if (code == "GatedRepo") fail(access_denied, name_, ": the model is gated; accept its terms, and ", advice);
    // The Hub answers alike for a repository that is private and one that does not exist.
    if (code == "RepoNotFound" || (!has_answered_ && (answer.status == 401 || answer.status == 403))) {
      fail(code.empty() ? access_denied : not_found, name_, ": no such folder, and ", last_origin_,
           " shows no such model (HTTP ", answer.status, "); check the name or, if the model is private, ", advice,
           remark_in(answer));
    }
    const auto wait = requested_wait(answer);
    fail(answer.status == 401 || answer.status == 403 ? access_denied : network, name_, ": ", file, ": ", last_origin_,
         " answered HTTP ", answer.status, answer.status == 429 ? " (too many requests)" : "",
         wait ? concat("; try again in ", *wait, " seconds") : "", remark_in(answer));
  }

  std::string name_;
  gradus::hub::options how_;
  bool has_fallback_;
  http_session session_;
  url endpoint_ = checked_endpoint();
  std::string token_ = access_token();
  std::string last_origin_;
  bool has_answered_ = false;
};

}  // namespace gradus::detail::hub
