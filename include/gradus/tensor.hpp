#pragma once

// Gradually typed tensors and their operations. Needs Boost.Hana and Thrust.

#include <gradus/tensor/basics.hpp>
#include <gradus/tensor/by_name.hpp>
#include <gradus/tensor/contract.hpp>
