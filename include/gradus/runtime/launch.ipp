#pragma once

#include <gradus/runtime/launch.hpp>
#include <gradus/runtime/thrust.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void for_each_item(index_t count, task_reference<index_t> work) {
  thrust::for_each(thrust::cpp::par, thrust::counting_iterator<index_t>(0), thrust::counting_iterator<index_t>(count),
                   work);
}

}  // namespace gradus::detail
