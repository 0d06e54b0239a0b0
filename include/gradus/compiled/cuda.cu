#include <gradus/cuda.hpp>
