#pragma once

// Text in, text out, and chat. Needs every package of gradus::gradus.

#include <gradus/constraint.hpp>
#include <gradus/pipeline/cached_pipeline.hpp>
#include <gradus/pipeline/conversation.hpp>
#include <gradus/pipeline/pipeline.hpp>
#include <gradus/text.hpp>
