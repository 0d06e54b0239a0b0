#pragma once

#include <string_view>

#include <gradus/tensor/conversions.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void require_type(std::string_view operation, const declared_type& expected, const array& x) {
  if (expected.type && x.type != *expected.type) {
    fail(failure_code::dtype_mismatch, operation, ": expected dtype ", *expected.type, ", but it is ", x.type);
  }
  if (expected.device && x.device != *expected.device) {
    fail(failure_code::device_mismatch, operation, ": expected device ", *expected.device, ", but it is ", x.device);
  }
  checked_sizes(operation, expected.shape, x.sizes);
}

}  // namespace gradus::detail
