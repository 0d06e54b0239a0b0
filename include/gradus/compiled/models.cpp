// The core of the built-in models, for one device, with GPT-2: all that the README's loop needs of them.

#include <gradus/compiled/settings.hpp>

#include <gradus/models.hpp>

template class gradus::kv_cache<gradus::detail::compiled_device>;

namespace gradus::detail {

template class transformer<compiled_device>;

template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::gpt2_network);

}  // namespace gradus::detail
