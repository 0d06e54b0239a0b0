#pragma once

#include <gradus/runtime/launch.hpp>
#include <gradus/runtime/thrust_system.hpp>
#include <gradus/types/linkage.hpp>

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cpp/execution_policy.h>

namespace gradus::detail {

GRADUS_DEFINITION void for_each_item(index_t count, task_reference<index_t> work) {
  thrust::for_each(thrust::cpp::par, thrust::counting_iterator<index_t>(0), thrust::counting_iterator<index_t>(count),
                   work);
}

}  // namespace gradus::detail
