#pragma once

// One thread does all the reading and writing, so a slow or idle client holds no other. Only a request that is whole
// gets a thread, which posts its response back.

#include <set>
#include <sstream>
#include <string_view>
#include <system_error>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/read_size.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <gradus/server/http.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

namespace asio = boost::asio;
namespace http = boost::beast::http;

/// What a connection has received and not yet parsed. Beast's `header_limit` leaves out the lines that its parser has
/// already taken, and Beast has no limit at all for a chunk's first line or for trailers. So the limit is kept here: a
/// read that needs more room fails with `buffer_overflow`.
class http_input : public boost::beast::flat_buffer {
 public:
  /// Beast throws for a field of 64 KiB, so this must stay below that.
  static constexpr std::uint32_t limit = 32 << 10;

  /// Within a head, the bytes that are parsed go on counting.
  void expect_head(bool is_head) {
    is_head_ = is_head;
    max_size(limit);
  }

  void consume(std::size_t count) noexcept {
    boost::beast::flat_buffer::consume(count);
    if (is_head_) max_size(max_size() - count);
  }

 private:
  bool is_head_ = false;
};

class http_listener::state {
 public:
  using tcp = asio::ip::tcp;

  state(const http_limits& bounds, http_service& answerer) : limits(bounds), service(answerer) {}

  void accept();
  void stop();

  const http_limits limits;
  http_service& service;
  std::set<connection*> connections;
  std::size_t admitted = 0;  ///< The others are only being told why they are refused.
  bool stopping = false;
  std::uint16_t port = 0;
  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
};

class http_listener::connection final : public http_client, public std::enable_shared_from_this<connection> {
 public:
  using tcp = asio::ip::tcp;
  using error_code = boost::system::error_code;

  connection(state& shared, tcp::socket socket) : shared_(shared), socket_(std::move(socket)) {
    shared_.connections.insert(this);
    socket_.set_option(tcp::no_delay(true), ignored_);  // NOLINT(bugprone-unused-return-value)
    socket_.non_blocking(true, ignored_);               // NOLINT(bugprone-unused-return-value)
  }
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() override {
    leave();
    shared_.connections.erase(this);
  }

  void start() {
    if (shared_.admitted == shared_.limits.connections)
      return refuse(503, concat("max_connections: there are ", shared_.admitted, " connections already"));
    ++shared_.admitted;
    is_admitted_ = true;
    read_head();
  }

  /// A read that is under way then finds the end of its input.
  void stop_reading() {
    if (stage_ == stage::reading)
      socket_.shutdown(tcp::socket::shutdown_receive, ignored_);  // NOLINT(bugprone-unused-return-value)
  }

  void send(http_response whole) override {
    asio::post(shared_.context, [this, whole = std::move(whole)] { queue_whole(whole); });
  }

  void begin_stream(http_response head) override {
    asio::post(shared_.context, [this, head = std::move(head)] {
      is_chunked_ = version_ >= 11;
      keeps_alive_ = keeps_alive_ && is_chunked_;
      queue(head_of(head, std::nullopt));
    });
  }

  void write(std::string more) override {
    asio::post(shared_.context, [this, more = std::move(more)] {
      queue(is_chunked_ ? boost::beast::buffers_to_string(http::make_chunk(asio::buffer(more))) : more);
    });
  }

  [[nodiscard]] std::stop_token gone() const override { return gone_.get_token(); }

 private:
  enum class stage { reading, answering, flushing, lingering, closed };

  static constexpr std::chrono::seconds linger_time{2};

  template <class Member>
  auto then(Member member) {
    return [self = shared_from_this(), member](const error_code& error, std::size_t count) {
      ((*self).*member)(error, count);
    };
  }

  void read_head() {
    stage_ = stage::reading;
    request_ = {};
    parser_.emplace();
    input_.expect_head(true);
    parser_->header_limit(http_input::limit);
    parser_->body_limit(shared_.limits.body_bytes);
    set_deadline(shared_.limits.idle_timeout);
    http::async_read_header(socket_, input_, *parser_, then(&connection::on_head));
  }

  void on_head(const error_code& error, std::size_t /*count*/) {
    const auto& head = parser_->get();
    const auto field = [&](http::field name) {
      return head.count(name) == 0 ? std::nullopt : std::optional<std::string>(head[name]);
    };
    const std::string target(head.target());
    request_ = {std::string(head.method_string()),
                target.substr(0, target.find('?')),
                field(http::field::host),
                field(http::field::origin),
                std::string(head[http::field::authorization]),
                std::string(head[http::field::access_control_request_headers])};
    if (error) return on_read_error(error);
    input_.expect_head(false);
    version_ = head.version();
    // Beast passes over any other encoding, and would then take the body for the next request.
    if (field(http::field::transfer_encoding) && !parser_->chunked())
      return on_read_error(http::error::bad_transfer_encoding);
    if (const auto refusal = shared_.service.screen(request_)) return refuse(*refusal);
    if (version_ >= 11 && boost::beast::iequals(head[http::field::expect], "100-continue"))
      queue("HTTP/1.1 100 Continue\r\n\r\n");
    http::async_read(socket_, input_, *parser_, then(&connection::on_request));
  }

  void on_request(const error_code& error, std::size_t /*count*/) {
    if (error) return on_read_error(error);
    if (stage_ != stage::reading) return;
    keeps_alive_ = parser_->keep_alive();
    request_.body = std::move(parser_->get().body());
    stage_ = stage::answering;
    if (!is_writing_) clear_deadline();
    try {
      // The last post holds the connection for all before it, so that this thread never destroys it.
      thread_ = std::jthread([self = shared_from_this(), work = asio::make_work_guard(shared_.context)]() mutable {
        self->shared_.service.answer(self->request_, *self);
        asio::post(work.get_executor(), [self = std::move(self)] { self->on_answered(); });
      });
    } catch (const std::system_error&) {
      return refuse(503, "no thread can be started for the request");
    }
    watch();
  }

  void on_read_error(const error_code& error) {
    const bool is_protocol_error = error.category() == make_error_code(http::error::bad_method).category();
    if (stage_ != stage::reading || !is_protocol_error || error == http::error::end_of_stream) return close();
    if (error == http::error::body_limit)
      return refuse(413, concat("max_body_bytes: the body is longer than ", shared_.limits.body_bytes, " bytes"));
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return refuse(431, concat("the headers are longer than ", http_input::limit, " bytes"));
    if (shared_.stopping) return refuse(503, "the server is shutting down");
    if (is_overdue())
      return refuse(
          408, concat("idle_timeout: the request was not whole after ", shared_.limits.idle_timeout.count(), " s"));
    refuse(400, "the request is not valid HTTP: " + error.message());
  }

  /// Learns that the client has gone while nothing is written to it. A next request that comes early is kept.
  void watch() {
    const std::size_t room = boost::beast::read_size(input_, 4096);
    if (room == 0) return;
    socket_.async_wait(tcp::socket::wait_read, [self = shared_from_this(), turn = turn_, room](error_code error) {
      if (turn != self->turn_ || self->stage_ != stage::answering) return;
      if (!error) self->input_.commit(self->socket_.read_some(self->input_.prepare(room), error));
      if (error && error != asio::error::would_block) return self->close();
      self->watch();
    });
  }

  void on_answered() {
    thread_.join();
    ++turn_;
    if (std::exchange(is_chunked_, false)) output_ += boost::beast::buffers_to_string(http::make_chunk_last());
    if (stage_ == stage::closed) return;
    stage_ = stage::flushing;
    flush();
  }

  void refuse(int status, const std::string& reason) { refuse(shared_.service.refuse(request_, status, reason)); }

  void refuse(const http_response& refusal) {
    keeps_alive_ = false;
    was_refused_ = true;
    stage_ = stage::flushing;
    queue_whole(refusal);
  }

  [[nodiscard]] std::string head_of(const http_response& response, std::optional<std::size_t> length) const {
    http::response<http::string_body> message;
    message.result(static_cast<unsigned>(response.status));
    if (!response.content_type.empty()) message.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) message.set(name, value);
    length ? message.content_length(*length) : message.chunked(is_chunked_);
    message.set(http::field::connection, keeps_alive_ && !shared_.stopping ? "keep-alive" : "close");
    std::ostringstream text;
    text << message.base();
    return text.str();
  }

  void queue_whole(const http_response& whole) {
    queue(head_of(whole, whole.body.size()) + (request_.method == "HEAD" ? "" : whole.body));
  }

  void queue(const std::string& bytes) {
    if (stage_ == stage::closed) return;
    output_ += bytes;
    flush();
  }

  void flush() {
    if (is_writing_) return;
    if (unsent_.empty()) unsent_ = sending_ = std::exchange(output_, {});
    if (!unsent_.empty()) {
      is_writing_ = true;
      if (stage_ != stage::reading) set_deadline(shared_.limits.idle_timeout);
      socket_.async_write_some(asio::buffer(unsent_.data(), unsent_.size()), then(&connection::on_written));
    } else if (stage_ == stage::answering) {
      clear_deadline();
    } else if (stage_ == stage::flushing) {
      end_response();
    }
  }

  void on_written(const error_code& error, std::size_t count) {
    is_writing_ = false;
    if (error || stage_ == stage::closed) return close();
    unsent_.remove_prefix(count);
    flush();
  }

  void end_response() {
    socket_.cancel(ignored_);  // NOLINT(bugprone-unused-return-value)
    if (keeps_alive_ && !shared_.stopping) return read_head();
    if (!was_refused_) return close();
    // Closing a socket with unread input resets it, and the client would lose the refusal.
    leave();
    stage_ = stage::lingering;
    socket_.shutdown(tcp::socket::shutdown_send, ignored_);  // NOLINT(bugprone-unused-return-value)
    set_deadline(linger_time);
    input_ = {};
    discard_input({}, 0);
  }

  void discard_input(const error_code& error, std::size_t /*count*/) {
    if (error) return close();
    socket_.async_read_some(input_.prepare(http_input::limit), then(&connection::discard_input));
  }

  void set_deadline(std::chrono::duration<double> time) {
    deadline_.expires_after(std::chrono::duration_cast<asio::steady_timer::duration>(time));
    deadline_.async_wait([self = shared_from_this()](const error_code& error) {
      if (error || !self->is_overdue()) return;
      self->stage_ == stage::reading ? self->stop_reading() : self->close();
    });
  }

  void clear_deadline() { deadline_.expires_at(asio::steady_timer::time_point::max()); }
  [[nodiscard]] bool is_overdue() const { return deadline_.expiry() <= asio::steady_timer::clock_type::now(); }

  void leave() { shared_.admitted -= std::exchange(is_admitted_, false) ? 1 : 0; }

  void close() {
    stage_ = stage::closed;
    gone_.request_stop();
    clear_deadline();
    socket_.close(ignored_);  // NOLINT(bugprone-unused-return-value)
  }

  state& shared_;
  tcp::socket socket_;
  asio::steady_timer deadline_{shared_.context};
  error_code ignored_;  ///< A socket that has failed says so again at its next read or write.
  stage stage_ = stage::reading;
  bool is_admitted_ = false;
  std::size_t turn_ = 0;  ///< How many requests were answered.

  http_input input_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http_request request_;
  unsigned version_ = 11;
  bool keeps_alive_ = false;
  bool was_refused_ = false;

  std::string output_;  ///< It waits for `sending_`, which a write may be reading.
  std::string sending_;
  std::string_view unsent_;
  bool is_writing_ = false;
  bool is_chunked_ = false;

  std::stop_source gone_;
  std::jthread thread_;
};

GRADUS_DEFINITION void http_listener::state::accept() {
  acceptor.async_accept([this](const boost::system::error_code& error, tcp::socket socket) {
    if (stopping) return;
    if (error) {  // With no file descriptor left, trying again at once would spin.
      pause.expires_after(std::chrono::milliseconds(50));
      return pause.async_wait([this](const boost::system::error_code& /*error*/) { accept(); });
    }
    constexpr std::size_t max_being_refused = 256;
    if (connections.size() - admitted < max_being_refused)
      std::make_shared<connection>(*this, std::move(socket))->start();
    accept();
  });
}

GRADUS_DEFINITION void http_listener::state::stop() {
  stopping = true;
  acceptor.close();
  for (connection* each : connections) each->stop_reading();
}

GRADUS_DEFINITION http_listener::http_listener(const std::string& host, std::uint16_t port, const http_limits& limits,
                                               http_service& service)
    : state_(std::make_unique<state>(limits, service)) {
  try {
    asio::ip::tcp::resolver names(state_->context);
    state_->acceptor = {state_->context, names.resolve(host, std::to_string(port)).begin()->endpoint()};
    state_->port = state_->acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    fail(failure_code::network, "server: cannot listen on ", host, ", port ", port, ": ", error.code().message());
  }
}

GRADUS_DEFAULTED http_listener::~http_listener() = default;

GRADUS_DEFINITION std::uint16_t http_listener::port() const { return state_->port; }

GRADUS_DEFINITION void http_listener::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { asio::post(state_->context, [this] { state_->stop(); }); });
  state_->accept();
  state_->context.run();
}

}  // namespace gradus::detail
