// Grammars and their masks.

#include <gradus/compiled/settings.hpp>

#include <gradus/grammar/grammar.ipp>
#include <gradus/grammar/matcher.ipp>
#include <gradus/grammar/reply_grammar.ipp>
#include <gradus/grammar/token_index.ipp>
#include <gradus/grammar/token_mask.ipp>
