#pragma once

// The parts of Thrust that gradus uses. They are reached only from .ipp files.

#include <gradus/runtime/thrust_system.hpp>

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/system/cpp/execution_policy.h>
#include <thrust/system/cpp/memory.h>
