// What gradus::compiled holds for `cpu`, for `emulated`. The project's own tests and its command line use it.

#define GRADUS_COMPILED_DEVICE emulated

#include <gradus/compiled/engine.cpp>
#include <gradus/compiled/families.cpp>
#include <gradus/compiled/models.cpp>
