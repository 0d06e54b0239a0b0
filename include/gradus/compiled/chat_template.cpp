// Chat templates, and the reading of JSON for them.

#include <gradus/compiled/settings.hpp>

#include <gradus/io/input.ipp>
#include <gradus/text/chat_template.ipp>
