// Replies with reasoning and tool calls. Their grammar is in grammar.cpp.

#include <gradus/compiled/settings.hpp>

#include <gradus/pipeline/reply/forced_text.ipp>
#include <gradus/pipeline/reply/planner.ipp>
#include <gradus/pipeline/reply/thinking_budget.ipp>
#include <gradus/pipeline/reply/tool_history.ipp>
#include <gradus/text/reply/format.ipp>
#include <gradus/text/reply/options.ipp>
#include <gradus/text/reply/reader.ipp>
