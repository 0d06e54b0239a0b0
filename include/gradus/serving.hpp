#pragma once

// Backends for servers: bounded queues, workers, continuous batching. Needs tl::expected as well, and threads.

#include <gradus/generation.hpp>
#include <gradus/serving/any_backend.hpp>
#include <gradus/serving/backends.hpp>
