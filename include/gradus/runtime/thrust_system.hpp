#pragma once

// Unless told otherwise Thrust assumes CUDA, which a host compiler may not have. This goes before Thrust's headers.

#if !defined(__CUDACC__) && !defined(THRUST_DEVICE_SYSTEM)
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
