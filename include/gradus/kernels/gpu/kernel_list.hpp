#pragma once

// The kernels that a GPU back end supplies. They are compiled in one file, which cannot see what the others launch.

#include <cstddef>
#include <cstdint>
#include <span>

#include <boost/hana/for_each.hpp>

#include <gradus/kernels/gpu/attention/plan.hpp>
#include <gradus/kernels/gpu/fusion/chain.hpp>
#include <gradus/kernels/gpu/products/plan.hpp>
#include <gradus/kernels/gpu/rows.hpp>
#include <gradus/kernels/portable/decoding/beams.hpp>
#include <gradus/kernels/portable/decoding/edits.hpp>
#include <gradus/kernels/portable/decoding/filters.hpp>
#include <gradus/kernels/portable/decoding/token_log.hpp>
#include <gradus/kernels/portable/layers/experts.hpp>
#include <gradus/kernels/portable/layers/static_cache.hpp>
#include <gradus/kernels/portable/tensor/any_map.hpp>
#include <gradus/kernels/portable/tensor/matmul.hpp>
#include <gradus/kernels/portable/tensor/random.hpp>
#include <gradus/kernels/portable/tensor/scatter_add.hpp>
#include <gradus/kernels/portable/tensor/sort.hpp>
#include <gradus/runtime/gpu_queue.hpp>

namespace gradus::detail {

/// Makes `Backend::run(device, kernels)` the way in which each kernel reaches a GPU.
template <class Backend>
class gpu_kernels {
 public:
  static void install() {
    hana::for_each(element_types, [](auto type) { supply_tensor_kernels<typename decltype(type)::type>(); });
    supply<copy_kernel, affine_kernel, norm_kernel, activation_kernel, rotate_kernel>();
    supply_products();
    supply_attention();
    supply<last_places_kernel, inherit_blocks_kernel, copy_own_block_kernel>();
    supply<convolution_kernel, delta_rule_kernel, route_kernel, mix_kernel>();

    supply<log_tokens_kernel, best_candidates_kernel, next_beams_kernel>();
    supply<append_kernel, end_rows_kernel, pick_tokens_kernel, stop_kernel, uniform_noise_kernel>();
    supply<greedy_kernel, sample_kernel, add_noise_kernel, leaders_kernel, log_probability_kernel, spread_kernel>();
    supply_each<filter_kernel, filters::only_best, filters::top_k, filters::top_p, filters::min_p, filters::typical,
                filters::epsilon, filters::top_n_sigma, filters::exclude_top_choices>();
    supply_each<edit_kernel, edits::repetition, edits::occurrence, edits::ban_ngrams, edits::dont_repeat,
                edits::bias_sequences, edits::keep_bits, edits::restrict_ids>();
  }

 private:
  template <class T, class Index, bool Scatter>
  using indexed_copy = strided_kernel<indexed_copy_body<T, Index, Scatter>, 3>;

  template <class T>
  static void supply_tensor_kernels() {
    supply<any_map_kernel<arithmetic_t<T>>, argmax_kernel<T>, argmin_kernel<T>>();
    supply<sort_keys_kernel<T>, sort_rows_kernel<sort_key<T>>>();
    supply<indexed_copy<T, std::int32_t, false>, indexed_copy<T, std::int32_t, true>,
           indexed_copy<T, std::int64_t, false>, indexed_copy<T, std::int64_t, true>>();
    if constexpr (std::same_as<T, bool>) {
      supply<reduce_kernel<functions::logical_and, T>, reduce_kernel<functions::logical_or, T>>();
    } else {
      supply<iota_kernel<T>, cumsum_kernel<T>, matmul_kernel<T>, reduce_kernel<functions::add, T>,
             reduce_kernel<functions::minimum, T>, reduce_kernel<functions::maximum, T>>();
      supply<scatter_add_kernel<T, std::int32_t>, scatter_add_kernel<T, std::int64_t>, random_kernel<T>>();
    }
    if constexpr (may_be_among<T, elements::floating_point>) supply<softmax_kernel<T>>();
  }

  static void supply_products() {
    supply_plans<gpu_projection, gpu_lookup, gpu_experts>();
    supply<narrow_rows_kernel, turn_inputs_kernel, tile_by_expert_kernel>();
    supply<matmul_kernel<f16, float>, matmul_kernel<bf16, float>>();
    supply_each<table_kernel, float, f16, bf16>();
    supply_few_rows<row_major_matrix<float>, row_major_matrix<f16>, row_major_matrix<bf16>,
                    packed_matrix<mxfp4_block>>();
    supply_integers<q8_block, q6_block, q4_block>();
  }

  template <class... Matrices>
  static void supply_few_rows() {
    supply<few_rows_kernel<Matrices, 1>..., few_rows_kernel<Matrices, tile_by_expert_kernel::tile>...>();
  }

  template <class... Blocks>
  static void supply_integers() {
    supply_few_rows<packed_matrix<Blocks>...>();
    supply<expand_kernel<Blocks, float>..., expand_kernel<Blocks, f16>...>();
  }

  static void supply_attention() {
    supply_plans<gpu_attention<float>, gpu_attention<f16>, gpu_attention<fp8>>();
    supply_each<cache_write_kernel, float, f16, fp8>();
    supply_each<attention_kernel, float, f16, fp8>();
    supply_each<split_attention_kernel, float, f16, fp8>();
    supply_each<gather_cache_kernel, float, f16, fp8>();
    supply_each<gather_queries_kernel, float, f16>();
    supply_each<attention_weights_kernel, float, f16>();
    supply<join_splits_kernel, scatter_results_kernel>();
  }

  template <template <class> class Kernel, class... Rules>
  static void supply_each() {
    supply<Kernel<Rules>...>();
  }

  template <class... Kernels>
  static void supply() {
    ((gpu_launcher<Kernels> = &run<Kernels>), ...);
  }

  template <class Kernel>
  static void run(device_id device, const void* kernels, index_t count) {
    Backend::run(device, std::span(static_cast<const Kernel*>(kernels), static_cast<std::size_t>(count)));
  }

  template <class... Tasks>
  static void supply_plans() {
    ((gpu_launcher<Tasks> = &run_plan<Tasks>), ...);
  }

  template <class Task>
  static void run_plan(device_id device, const void* task, index_t /*count*/) {
    plan(device, *static_cast<const Task*>(task));
  }
};

}  // namespace gradus::detail
