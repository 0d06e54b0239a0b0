#pragma once

// Reads a program's own input as gradus reads a checkpoint's files. Needs nlohmann/json: link gradus::text.

#include <gradus/io/input.hpp>
