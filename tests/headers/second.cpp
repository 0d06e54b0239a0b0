#include <gradus/compiled.hpp>

using namespace gradus;

per_batch<float, emulated> made_elsewhere() { return arange<per_batch<float, emulated>>({3}); }
