#pragma once

// A pipeline behind OpenAI's HTTP API. Needs what <gradus/pipeline.hpp> and <gradus/serving.hpp> need, and Boost.Beast:
// link gradus::server.

#include <gradus/pipeline.hpp>
#include <gradus/server/server.hpp>
#include <gradus/serving.hpp>
