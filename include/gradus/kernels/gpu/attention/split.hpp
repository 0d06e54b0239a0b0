#pragma once

// Attention for tokens that are being decoded, which is bound by reading the cache. A block of threads takes one split
// of a token's positions for several query heads that share their keys, and reads eight elements at a time.

#include <array>
#include <cstddef>

#include <gradus/kernels/gpu/attention/joining.hpp>
#include <gradus/kernels/gpu/wide.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>

namespace gradus::detail {

template <class T>
struct split_attention_kernel {
  static constexpr int threads = 128;  ///< And so many positions in a round.
  static constexpr int resident_blocks = 3;
  static constexpr int heads_at_once = 4;
  static constexpr int largest_head = 512;

  attention_kernel<T> task;
  index_t splits;  ///< The host chooses how many, and the device where they lie, so a graph serves every length.
  float* records;  ///< For `join_splits_kernel`, unless there is one split.

  [[nodiscard]] GRADUS_PORTABLE index_t group() const { return task.heads / task.cache.heads; }
  [[nodiscard]] GRADUS_PORTABLE index_t head_sets() const { return divide_up(group(), heads_at_once); }
  [[nodiscard]] index_t size() const { return task.tokens.count * task.cache.heads * splits * head_sets(); }
};

/// One thread's share of an item of that kernel.
template <class ThreadBlock, class T>
class split_attention {
  using kernel = split_attention_kernel<T>;
  static constexpr int threads = kernel::threads;
  static constexpr int heads = kernel::heads_at_once;
  static constexpr int run = 8;                                       ///< The elements of one load.
  static constexpr int slices = block_length / (block_length / run);  ///< The threads that share a key's features.
  static constexpr int cache_blocks = threads / block_length;         ///< In a round.

  struct alignas(16) per_head : std::array<float, heads> {};
  using run_sums = std::array<std::array<float, run>, heads>;

  /// The odd lengths keep neighbouring threads in different banks.
  struct shared_room {
    std::array<per_head, kernel::largest_head> queries;
    std::array<per_head, threads> weights;
    std::array<const T*, cache_blocks> values;
    std::array<float, std::size_t{threads + 1} * heads * run> parts;
  };

 public:
  GRADUS_PORTABLE split_attention(const kernel& work, index_t item)
      : work_(work),
        task_(work.task),
        room_(ThreadBlock::template shared<shared_room>()),
        split_(item / work.head_sets() % work.splits),
        shared_head_(item / work.head_sets() / work.splits % task_.cache.heads),
        token_(item / work.head_sets() / work.splits / task_.cache.heads),
        first_head_(shared_head_ * work.group() + item % work.head_sets() * heads),
        head_count_(static_cast<int>(least((shared_head_ + 1) * work.group() - first_head_, heads))) {}

  GRADUS_PORTABLE void attend() {
    load_queries();
    const auto [begin, end] = task_.visible(token_, task_.cache.lengths);
    const index_t first_block = begin / block_length;
    const index_t share = divide_up(divide_up(end, block_length) - first_block, work_.splits) * block_length;
    const index_t start = first_block * block_length + split_ * share;
    const position_range mine{begin > start ? begin : start, least(end, start + share)};
    GRADUS_ROLLED
    for (index_t first = start; first < mine.end; first += threads) {
      multiply_keys(first, mine.end);
      weigh(first, mine);
      add_values(static_cast<int>(mine.begin > first ? mine.begin - first : 0),
                 static_cast<int>(least(mine.end - first, threads)));
    }
    write();
  }

 private:
  GRADUS_PORTABLE static index_t least(index_t a, index_t b) { return a < b ? a : b; }
  GRADUS_PORTABLE static int rank() { return static_cast<int>(ThreadBlock::rank()); }
  [[nodiscard]] GRADUS_PORTABLE int size() const { return static_cast<int>(task_.cache.head_size); }
  [[nodiscard]] GRADUS_PORTABLE int runs() const { return static_cast<int>(task_.cache.padded_size()) / run; }

  template <class Join>
  struct for_each_head {
    GRADUS_PORTABLE per_head operator()(per_head a, const per_head& b) const {
      for (int head = 0; head < heads; ++head) a[head] = Join{}(a[head], b[head]);
      return a;
    }
  };

  /// Adds factors[i] * elements_at(i) for every `step`th i in a range. The memory is only kept busy by several loads
  /// before the first use, and a compiler will not move one above the loop's test.
  template <class Elements>
  GRADUS_PORTABLE static void add_products(run_sums& sums, int begin, int end, int step, const per_head* factors,
                                           Elements elements_at) {
    constexpr int loads = sizeof(T) < 4 ? 8 : 4;
    GRADUS_ROLLED
    for (int first = begin; first < end; first += loads * step) {
      const auto nth = [=](int n) { return first + n * step < end ? first + n * step : first; };
      std::array<wide_words<run * sizeof(T)>, loads> loaded;
      GRADUS_UNROLLED()
      for (int n = 0; n < loads; ++n) loaded[n] = load_words<run>(elements_at(nth(n)));
      GRADUS_UNROLLED()
      for (int n = 0; n < loads; ++n) {
        per_head factor = factors[nth(n)];
        for (float& each : factor) each = first + n * step < end ? each : 0;
        const auto elements = bits_as<std::array<T, run>>(loaded[n]);
        for (int k = 0; k < run; ++k) {
          const float element = elements[k];
          for (int head = 0; head < heads; ++head) sums[head][k] += factor[head] * element;
        }
      }
    }
  }

  GRADUS_PORTABLE void load_queries() {
    const float* queries = task_.queries[token_] + first_head_ * size();
    for (int i = rank(); i < size(); i += threads) {
      for (int head = 0; head < heads; ++head)
        room_.queries[i][head] = head < head_count_ ? queries[head * size() + i] : 0;
    }
  }

  /// A block of the cache gets a thread for each of its positions. Each takes a run of them, and a slice of the
  /// features.
  GRADUS_PORTABLE void multiply_keys(index_t first, index_t end) {
    ThreadBlock::wait();
    const int block = rank() / static_cast<int>(block_length);
    const int half = rank() % 2;
    const int slice = rank() / 2 % slices;
    if (first + block * block_length < end) {
      const T* keys = task_.cache.keys(task_.tokens.rows[token_], shared_head_, first / block_length + block);
      if (rank() % block_length == 0) room_.values[block] = keys + task_.cache.padded_size() * block_length;
      run_sums sums{};
      add_products(sums, slice, size(), slices, room_.queries.data(),
                   [=](int i) { return keys + i * block_length + half * run; });
      for (int head = 0; head < heads; ++head) {
        for (int k = 0; k < run; ++k)
          key_part(slice, head, block * static_cast<int>(block_length) + half * run + k) = sums[head][k];
      }
    }
    ThreadBlock::wait();
  }

  GRADUS_PORTABLE float& key_part(int slice, int head, int place) {
    return room_.parts[slice * (heads * threads + 1) + head * threads + place];
  }

  /// Each thread scores one position. What earlier rounds gave fades when the best score rises.
  GRADUS_PORTABLE void weigh(index_t first, position_range mine) {
    const index_t position = first + rank();
    per_head scores;
    GRADUS_UNROLLED()
    for (int head = 0; head < heads; ++head) {
      scores[head] = -infinity;
      if (position < mine.begin || position >= mine.end || head >= head_count_) continue;
      float product = 0;
      for (int slice = 0; slice < slices; ++slice) product += key_part(slice, head, rank());
      scores[head] = task_.score_of(product, token_, first_head_ + head, position);
    }
    constexpr for_each_head<functions::maximum> larger;
    const per_head top = ThreadBlock::reduce(larger(scores, top_), larger);
    GRADUS_UNROLLED()
    for (int head = 0; head < heads; ++head) {
      const float fade = weight_below(top_[head], top[head]);
      const float weight = room_.weights[rank()][head] = weight_below(scores[head], top[head]);
      total_[head] = total_[head] * fade + weight;
      for (int k = 0; k < run; ++k) sums_[head][k] *= fade;
    }
    top_ = top;
    ThreadBlock::wait();
  }

  /// Each thread keeps one run of the features, for some of the positions.
  GRADUS_PORTABLE void add_values(int begin, int end) {
    const int sharers = threads / runs();
    if (rank() >= sharers * runs()) return;
    const int first_feature = rank() % runs() * run;
    add_products(sums_, begin + rank() / runs(), end, sharers, room_.weights.data(), [&](int place) {
      return room_.values[place / block_length] + place % block_length * runs() * run + first_feature;
    });
  }

  GRADUS_PORTABLE void write() {
    const per_head total = ThreadBlock::reduce(total_, for_each_head<functions::add>{});
    for (int head = 0; head < heads; ++head) {
      for (int k = 0; k < run; ++k) value_part(head, k, rank()) = sums_[head][k];
    }
    ThreadBlock::wait();
    GRADUS_UNROLLED()
    for (int head = 0; head < heads; ++head) {
      if (head < head_count_) write_head(head, top_[head], total[head]);
    }
    ThreadBlock::wait();
  }

  GRADUS_PORTABLE float& value_part(int head, int k, int thread) {
    return room_.parts[(head * run + k) * (threads + 1) + thread];
  }

  GRADUS_PORTABLE void write_head(int head, float top, float total) {
    const index_t row = token_ * task_.heads + first_head_ + head;
    const bool is_whole = work_.splits == 1;
    float* out = is_whole ? task_.out + row * size() : work_.records + (row * work_.splits + split_) * (size() + 2);
    const float scale = is_whole ? normaliser(top, total, task_.sink(first_head_ + head)) : 1;
    GRADUS_ROLLED
    for (int i = rank(); i < size(); i += threads) {
      float sum = 0;
      for (int sharer = 0; sharer < threads / runs(); ++sharer)
        sum += value_part(head, i % run, sharer * runs() + i / run);
      out[i] = sum * scale;
    }
    if (!is_whole && rank() < 2) out[size() + rank()] = rank() == 0 ? top : total;
  }

  const kernel& work_;
  const attention_kernel<T>& task_;
  shared_room& room_;
  index_t split_, shared_head_, token_, first_head_;
  int head_count_;
  per_head top_{{-infinity, -infinity, -infinity, -infinity}};
  per_head total_{};  ///< Of this thread's own positions.
  run_sums sums_{};
};

template <class ThreadBlock, class T>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const split_attention_kernel<T>& work, index_t item) {
  split_attention<ThreadBlock, T>(work, item).attend();
}

}  // namespace gradus::detail
