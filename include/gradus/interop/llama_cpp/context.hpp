#pragma once

// One llama.cpp context, shared by any number of rows.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <llama-cpp.h>

#include <gradus/generation/model/concepts.hpp>
#include <gradus/interop/llama_cpp/log.hpp>

namespace gradus::detail::llama_cpp {

/// One of the context's numbered sequences. Only the context looks inside, under its lock.
struct sequence {
  index_t held = 0;  ///< The positions that llama.cpp has for it: none, once it was evicted.
  std::uint64_t last_use = 0;
  llama_seq_id id = -1;
};

/// The first `length` positions of a sequence. Rows share one until they are read on, so that beams, forks and
/// rollbacks need no call of llama.cpp.
struct row {
  std::shared_ptr<sequence> cells;
  index_t length = 0;
};

struct reading {
  row* cache;
  std::span<const token_id> tokens;
  index_t positions;
  float* logits;  ///< Room for the last `positions` of them.
};

/// llama.cpp's cache has a fixed number of cells and of sequences. When either runs out, rows that are not being read
/// lose theirs, and are read again from their tokens if they come back. So no row fails for another's sake.
class context {
 public:
  context(llama_model* model, const llama_context_params& settings)
      : handle_(llama_init_from_model(model, settings)),
        vocabulary_size_(llama_vocab_n_tokens(llama_model_get_vocab(model))),
        window_(llama_model_n_swa(model)) {
    if (!handle_) fail(failure_code::limit_exceeded, "llama.cpp: cannot make a context", take_errors());
    if (memory() == nullptr) fail(failure_code::unsupported, "llama.cpp: the model has no attention cache");
    sequences_.resize(llama_n_seq_max(handle_.get()));
    given_out_.resize(sequences_.size());
  }

  [[nodiscard]] index_t cells() const { return llama_n_ctx_seq(handle_.get()); }

  void read(std::span<const reading> rows, const std::stop_token& cancel) {
    const std::lock_guard lock(mutex_);
    const int threads = threads_for(thread_count::limit, index_t{1} << 30U);
    llama_set_n_threads(handle_.get(), threads, threads);
    read_locked(rows, cancel);
  }

 private:
  void read_locked(std::span<const reading> rows, const std::stop_token& cancel) {
    if (rows.size() <= sequences_.size()) {
      ++clock_;
      if (try_to_read(rows, cancel)) return;
      for (std::size_t id = 0; id < sequences_.size(); ++id) {
        if (last_use_of(id) != clock_) evict(id);
      }
      if (try_to_read(rows, cancel)) return;
    }
    if (rows.size() == 1)
      fail(failure_code::limit_exceeded, "llama.cpp: no room for ", rows[0].tokens.size(), " tokens");
    read_locked(rows.first(rows.size() / 2), cancel);
    read_locked(rows.subspan(rows.size() / 2), cancel);
  }

  /// False if the cells ran out.
  bool try_to_read(std::span<const reading> rows, const std::stop_token& cancel) {
    for (std::size_t id = 0; id < sequences_.size(); ++id) {
      if (sequences_[id].expired()) evict(id);
    }
    for (const reading& each : rows) take_over(each);

    batch_.clear();
    for (const reading& each : rows) {
      const index_t end = std::ssize(each.tokens);
      for (index_t position = each.cache->length; position < end; ++position) {
        const index_t output = position - (end - each.positions);
        batch_.push_back({each.cache, each.tokens[position], static_cast<llama_pos>(position),
                          output < 0 ? nullptr : each.logits + output * vocabulary_size_});
        if (batch_.size() == llama_n_batch(handle_.get()) && !decode(cancel)) return false;
      }
    }
    return batch_.empty() || decode(cancel);
  }

  /// Gives a row a sequence of its own, which holds exactly what the row can keep.
  void take_over(const reading& each) {
    row& own = *each.cache;
    own.length = std::min({own.length, own.cells ? own.cells->held : 0, std::ssize(each.tokens) - each.positions});
    if (own.length > 0 && !can_go_on_from(*own.cells, own.length)) own.length = 0;
    if (own.cells.use_count() != 1 || own.cells->id < 0) {
      const std::shared_ptr<sequence> source = std::exchange(own.cells, acquire());
      own.length = std::min(own.length, source ? source->held : 0);  // Acquiring may have evicted it.
      if (own.length > 0)
        llama_memory_seq_cp(memory(), source->id, own.cells->id, 0, static_cast<llama_pos>(own.length));
    }
    llama_memory_seq_rm(memory(), own.cells->id, static_cast<llama_pos>(own.length), -1);
    own.cells->held = own.length;
    own.cells->last_use = clock_;
  }

  /// Even with `swa_full`, llama.cpp reuses cells that a sliding window has left behind, which a rollback may need.
  [[nodiscard]] bool can_go_on_from(const sequence& cells, index_t length) const {
    if (window_ == 0 || length == cells.held) return true;
    const index_t first = llama_memory_seq_pos_min(memory(), cells.id);
    return first >= 0 && first <= std::max<index_t>(0, length + 1 - window_);
  }

  std::shared_ptr<sequence> acquire() {
    std::size_t oldest = 0;
    for (std::size_t id = 1; id < sequences_.size(); ++id) {
      if (last_use_of(id) < last_use_of(oldest)) oldest = id;
    }
    evict(oldest);
    auto fresh = std::make_shared<sequence>(sequence{.id = static_cast<llama_seq_id>(oldest)});
    sequences_[oldest] = fresh;
    given_out_[oldest] = true;
    return fresh;
  }

  [[nodiscard]] std::uint64_t last_use_of(std::size_t id) const {
    const std::shared_ptr<sequence> owner = sequences_[id].lock();
    return owner ? owner->last_use : 0;
  }

  void evict(std::size_t id) {
    if (const std::shared_ptr<sequence> owner = std::exchange(sequences_[id], {}).lock()) *owner = {};
    if (given_out_[id]) llama_memory_seq_rm(memory(), static_cast<llama_seq_id>(id), -1, -1);
    given_out_[id] = false;
  }

  // The newest llama.cpp deprecates these calls, but the packaged ones have no others.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  /// Empties `batch_`. What a failed call leaves in the cache is past its rows' lengths, where `take_over` removes it.
  bool decode(const std::stop_token& cancel) {
    if (cancel.stop_requested()) fail(failure_code::cancelled, "the model's call was cancelled");
    const auto count = static_cast<std::int32_t>(batch_.size());
    llama_batch batch = llama_batch_init(count, 0, 1);
    for (const entry& each : batch_) {
      const std::int32_t i = batch.n_tokens++;
      batch.token[i] = each.token;
      batch.pos[i] = each.position;
      batch.n_seq_id[i] = 1;
      batch.seq_id[i][0] = each.cache->cells->id;
      batch.logits[i] = static_cast<std::int8_t>(each.logits != nullptr);
    }
    const std::int32_t status = llama_decode(handle_.get(), batch);
    llama_batch_free(batch);
    if (status == 1) return false;
    if (status != 0) fail(failure_code::foreign, "llama.cpp: decoding failed with status ", status, take_errors());

    for (std::int32_t i = 0; const entry& each : batch_) {
      if (each.logits != nullptr) std::copy_n(llama_get_logits_ith(handle_.get(), i), vocabulary_size_, each.logits);
      each.cache->length = each.cache->cells->held = each.position + 1;
      ++i;
    }
    batch_.clear();
    return true;
  }
#pragma GCC diagnostic pop

  [[nodiscard]] llama_memory_t memory() const { return llama_get_memory(handle_.get()); }

  struct entry {
    row* cache;
    token_id token;
    llama_pos position;
    float* logits;
  };

  std::mutex mutex_;
  llama_context_ptr handle_;
  index_t vocabulary_size_;
  index_t window_;  ///< Zero if every layer sees the whole past.
  std::vector<std::weak_ptr<sequence>> sequences_;
  std::vector<bool> given_out_;  ///< Asking llama.cpp would not do: with a window, it answers for those layers alone.
  std::vector<entry> batch_;
  std::uint64_t clock_ = 0;  ///< Counts reads. The sequences of the present one are the newest, so they stay.
};

}  // namespace gradus::detail::llama_cpp
