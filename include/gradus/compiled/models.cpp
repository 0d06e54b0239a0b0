// The core of the pretrained models, for one device, with GPT-2: all that the README's loop needs of them.

#include <gradus/compiled/settings.hpp>

#include <gradus/models.hpp>

namespace gradus::detail {

template class transformer<compiled_device>;

template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::gpt2);

}  // namespace gradus::detail
