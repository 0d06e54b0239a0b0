#pragma once

// Text to tokens and back, without the chat templates of text.hpp. Link gradus::text.

#include <gradus/text/stream_decoder.hpp>
#include <gradus/text/tiktoken.hpp>
#include <gradus/text/tokenizer.hpp>
