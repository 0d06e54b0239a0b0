#pragma once

// Replies with reasoning and tool calls: reading them, holding them to schemas, and chats that use tools. Needs every
// package of gradus::gradus.

#include <gradus/grammar/reply_grammar.hpp>
#include <gradus/pipeline.hpp>
#include <gradus/pipeline/reply/forced_text.hpp>
#include <gradus/pipeline/reply/preparer.hpp>
#include <gradus/pipeline/reply/thinking_budget.hpp>
#include <gradus/pipeline/reply/tool_conversation.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/text/reply/options.hpp>
#include <gradus/text/reply/reader.hpp>
