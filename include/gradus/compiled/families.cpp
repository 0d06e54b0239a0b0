// The other families of models, and the adaptor through which the engine runs them all, for one device.

#include <gradus/compiled/settings.hpp>

#include <gradus/models.hpp>

namespace gradus::detail {

template class transformer_adaptor<compiled_device>;

template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::t5_network);
template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::llama_network);
template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::bart_network);

}  // namespace gradus::detail
