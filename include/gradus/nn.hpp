#pragma once

// The layers of a transformer, and its attention cache. Needs Boost.Hana and Thrust.

#include <gradus/nn/attention.hpp>
#include <gradus/nn/experts.hpp>
#include <gradus/nn/features.hpp>
#include <gradus/nn/feed_forward.hpp>
#include <gradus/nn/kv_cache.hpp>
#include <gradus/nn/linear.hpp>
#include <gradus/nn/multi_head.hpp>
#include <gradus/nn/new_tokens.hpp>
#include <gradus/nn/norm.hpp>
#include <gradus/nn/packed_batch.hpp>
#include <gradus/nn/recurrent.hpp>
#include <gradus/nn/rope.hpp>
#include <gradus/tensor.hpp>
