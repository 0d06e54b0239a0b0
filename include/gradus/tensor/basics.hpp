#pragma once

// Tensors, and the operations that even the light header <gradus/decode.hpp> offers.

#include <gradus/kernels/cpu/instruction_set.hpp>
#include <gradus/runtime/machine.hpp>
#include <gradus/tensor/concepts.hpp>
#include <gradus/tensor/conversions.hpp>
#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/joining.hpp>
#include <gradus/tensor/matmul.hpp>
#include <gradus/tensor/pointwise.hpp>
#include <gradus/tensor/printing.hpp>
#include <gradus/tensor/reductions.hpp>
#include <gradus/tensor/scans.hpp>
#include <gradus/tensor/tensor.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/tensor/writing.hpp>
