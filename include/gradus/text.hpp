#pragma once

// Text to tokens and back, and chats to text. Needs nlohmann/json, PCRE2 and utf8proc: link gradus::text.

#include <gradus/text/chat_template.hpp>
#include <gradus/tokenizer.hpp>
