#pragma once

#include <gradus/runtime/fault.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void throw_fault(const fault& met) {
  const char* operation = met.operation.text.data();
  if (met.kind == fault::bad_index) {
    fail(failure_code::out_of_range, operation, ": index ", met.value, " is outside a dimension of size ", met.bound);
  }
  fail(failure_code::invalid_scores, operation, ": the scores of row ", met.value,
       met.kind == fault::nan_score ? " hold a NaN or +infinity" : " are all masked, so no token can be chosen");
}

}  // namespace gradus::detail
