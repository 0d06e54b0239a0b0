#pragma once

// A layer's small kernels take less time to run than to launch. So those that follow each other are one launch, in
// which a block of threads takes one part of the rows through them all, with a barrier after each. The part is
// usually a token. No model has to ask for this, and every kernel still writes all that it would alone.

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <variant>

#include <gradus/kernels/gpu/attention/joining.hpp>
#include <gradus/kernels/gpu/fusion/affine.hpp>
#include <gradus/kernels/gpu/fusion/layers.hpp>
#include <gradus/kernels/gpu/products/inputs.hpp>

namespace gradus::detail {

using small_kernel = std::variant<affine_kernel, norm_kernel, activation_kernel, rotate_kernel,
                                  cache_write_kernel<float>, cache_write_kernel<f16>, cache_write_kernel<fp8>,
                                  join_splits_kernel, narrow_rows_kernel, turn_inputs_kernel>;

template <class Kernel>
concept fusable = requires(const Kernel& work) { footprint_of(work); };

/// Kernels whose rows are each cut into the same number of parts.
struct kernel_chain {
  static constexpr int most = 12;

  struct link {
    small_kernel work = norm_kernel{};
    index_t rows_per_part = 0;
  };

  std::array<link, most> links{};
  int count = 0;
  index_t parts = 0;
  index_t parts_per_block = 1;
};

template <int Threads>
struct fused_kernel : kernel_chain {
  static constexpr int threads = Threads;
  static constexpr int resident_blocks = 512 / Threads;

  [[nodiscard]] index_t size() const { return divide_up(parts, parts_per_block); }
};

/// `std::visit` has a branch that throws.
template <class ThreadBlock, class... Kernels>
GRADUS_PORTABLE void run_rows(ThreadBlock block, const std::variant<Kernels...>& work, row_range rows) {
  static_cast<void>(
      ((std::holds_alternative<Kernels>(work) && (run_rows(block, *std::get_if<Kernels>(&work), rows), true)) || ...));
}

template <class ThreadBlock, int Threads>
GRADUS_PORTABLE void run_in_block(ThreadBlock block, const fused_kernel<Threads>& work, index_t item) {
  const index_t begin = item * work.parts_per_block;
  const index_t end = begin + work.parts_per_block < work.parts ? begin + work.parts_per_block : work.parts;
  GRADUS_ROLLED
  for (int i = 0; i < work.count; ++i) {
    if (i > 0) ThreadBlock::wait();
    const kernel_chain::link& each = work.links[i];
    run_rows(block, each.work, {begin * each.rows_per_part, end * each.rows_per_part});
  }
}

/// Collects kernels for as long as no block would touch what another writes.
class chain_builder {
 public:
  /// Says whether the kernel could join. The first always can.
  template <fusable Kernel>
  bool add(const Kernel& work) {
    if (!add(footprint_of(work))) return false;
    chain_.links[chain_.count++].work.template emplace<Kernel>(work);
    return true;
  }

  /// Calls `launch` with a `fused_kernel`.
  void finish(const auto& launch) {
    index_t cost = 1;
    for (int i = 0; i < chain_.count; ++i) {
      chain_.links[i].rows_per_part = footprints_[i].rows / chain_.parts;
      cost = std::max(cost, part_cost(footprints_[i], chain_.parts));
    }
    chain_.parts_per_block = std::max<index_t>(1, least_cost / cost);
    cost > 2 * least_cost ? launch(fused_kernel<512>{chain_}) : launch(fused_kernel<128>{chain_});
  }

 private:
  // Of a block's work in one kernel. Less is not worth a block, and more is not worth the launch that it saves.
  static constexpr index_t least_cost = 512;
  static constexpr index_t most_cost = index_t{1} << 16U;

  bool add(const footprint& next) {
    const index_t parts = chain_.count == 0 ? next.rows : std::min(chain_.parts, next.rows);
    const auto can_be_cut = [&](const footprint& each) {
      return each.rows % parts == 0 && (each.rows == parts || part_cost(each, parts) <= most_cost);
    };
    if (chain_.count == kernel_chain::most || !can_be_cut(next)) return false;
    for (int i = 0; i < chain_.count; ++i) {
      if (!can_be_cut(footprints_[i]) || conflict(footprints_[i], next, parts)) return false;
    }
    footprints_[chain_.count] = next;
    chain_.parts = parts;
    return true;
  }

  static index_t part_cost(const footprint& each, index_t parts) { return each.rows / parts * each.cost; }

  static std::uintptr_t end_of(const row_memory& memory, index_t rows) {
    return memory.first + static_cast<std::uintptr_t>((rows - 1) * memory.stride + memory.bytes);
  }

  /// Two kernels may share memory that one of them writes only if each part has the same stretch of it in both. That is
  /// not so when the pool has given a freed tensor's memory to one with other rows.
  static bool conflict(const footprint& one, const footprint& other, index_t parts) {
    for (const row_memory& a : one.memory) {
      for (const row_memory& b : other.memory) {
        if (parts == 1 || a.bytes == 0 || b.bytes == 0 || !(a.is_written || b.is_written)) continue;
        if (end_of(a, one.rows) <= b.first || end_of(b, other.rows) <= a.first) continue;
        const index_t stride = one.rows / parts * a.stride;
        const std::uintptr_t stretch =
            std::max(end_of(a, one.rows / parts), end_of(b, other.rows / parts)) - std::min(a.first, b.first);
        if (stride != other.rows / parts * b.stride || std::cmp_greater(stretch, stride)) return true;
      }
    }
    return false;
  }

  kernel_chain chain_;
  std::array<footprint, kernel_chain::most> footprints_{};
};

}  // namespace gradus::detail
