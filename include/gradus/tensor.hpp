#pragma once

// Gradually typed tensors and their operations. Needs Boost.Hana and Thrust.

#include <gradus/tensor/basics.hpp>
#include <gradus/tensor/by_name.hpp>
#include <gradus/tensor/contract.hpp>
#include <gradus/tensor/known_sizes.hpp>
#include <gradus/tensor/masks.hpp>
#include <gradus/tensor/pieces.hpp>
#include <gradus/tensor/random.hpp>
#include <gradus/tensor/scatter_add.hpp>
#include <gradus/tensor/statistics.hpp>
