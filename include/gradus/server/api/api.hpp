#pragma once

// OpenAI's API, apart from any socket.

#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/io/hub/url.hpp>
#include <gradus/server/api/chat.hpp>
#include <gradus/server/api/completions.hpp>
#include <gradus/server/api/tokens.hpp>

namespace gradus::detail::api {

class service final : public http_service {
 public:
  service(std::unique_ptr<const served_pipeline> model, server_options options)
      : model_(std::move(model)),
        options_(std::move(options)),
        planner_(model_->facts.words, model_->facts.chat, model_->facts.index) {
    if (options_.api_key && options_.api_key->empty()) fail(failure_code::invalid_argument, "api_key: it is empty");
    model_->check(with_api_defaults(options_.defaults, model_->facts.defaults, 1));
  }

  std::optional<http_response> screen(const http_request& head) override {
    const std::optional<refusal> cause = refusal_of_caller(head, options_);
    return cause ? std::optional(response_to(head, *cause)) : std::nullopt;
  }

  http_response refuse(const http_request& head, int status, const std::string& reason) override {
    return response_to(head, {status, reason});
  }

  void answer(const http_request& request, http_client& client) noexcept override {
    exchange reply(shared_, request, client);
    try {
      route(request, reply);
    } catch (...) {
      reply.send_refusal(current_refusal());
    }
  }

 private:
  void route(const http_request& request, exchange& reply) {
    const std::string& path = request.path;
    if (request.method == "OPTIONS") return reply.send({});
    const auto poster = path == "/v1/chat/completions" ? complete_chat
                        : path == "/v1/completions"    ? complete_text
                        : path == "/tokenize"          ? tokenize
                        : path == "/detokenize"        ? detokenize
                                                       : nullptr;
    if (poster != nullptr && request.method == "POST") return poster(shared_, fields::of_body(request.body), reply);
    if (poster == nullptr) {
      http_response found = page(path);
      if (request.method == "GET" || request.method == "HEAD") return reply.send(std::move(found));
    }
    const char* allowed = poster != nullptr ? "POST" : "GET";
    http_response wrong = json_response(refusal{405, concat(path, " takes only ", allowed)}.body(), 405);
    wrong.headers.emplace_back("Allow", allowed);
    reply.send(std::move(wrong));
  }

  [[nodiscard]] http_response page(std::string_view path) const {
    if (path == "/health") return json_response({{"status", "ok"}});
    if (path == "/metrics") return {200, "text/plain; version=0.0.4", metrics_.text(model_->status())};
    if (path == "/tokenizer_info") return json_response(tokenizer_info(model_->facts));
    if (path == "/v1/models") return json_response({{"object", "list"}, {"data", json::array({model_card()})}});
    constexpr std::string_view one_model = "/v1/models/";
    if (!path.starts_with(one_model)) throw refusal{404, concat("there is no route ", path), "", "unknown_url"};
    check_model_name(detail::hub::percent_decoded(path.substr(one_model.size())), options_);
    return json_response(model_card());
  }

  [[nodiscard]] json model_card() const {
    json card{{"id", options_.model_name}, {"object", "model"}, {"created", started_}, {"owned_by", "gradus"}};
    if (const auto limit = model_->facts.traits.position_limit) card["max_model_len"] = *limit;
    return card;
  }

  http_response response_to(const http_request& head, const refusal& cause) {
    metrics_.count_response(cause.status);
    http_response response = json_response(cause.body(), cause.status);
    add_origin_headers(response, head, options_);
    return response;
  }

  std::unique_ptr<const served_pipeline> model_;
  server_options options_;
  reply_planner planner_;
  metrics metrics_;
  context shared_{*model_, options_, planner_, metrics_};
  std::time_t started_ = std::time(nullptr);
};

}  // namespace gradus::detail::api
