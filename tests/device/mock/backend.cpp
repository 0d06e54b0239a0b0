// All that <gradus/cuda.hpp> holds, for the host compiler.

#include <gradus/kernels/gpu/cuda/backend.hpp>
