// What gradus::compiled holds for `cpu`, for `gpu<0>`. The project's own tests and its command line use it.

#define GRADUS_COMPILED_DEVICE gpu<0>

#include <gradus/compiled/engine.cpp>
#include <gradus/compiled/families.cpp>
#include <gradus/compiled/models.cpp>
