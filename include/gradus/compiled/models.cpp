// The families of models, for one device.

#include <gradus/compiled/settings.hpp>

#include <gradus/models.hpp>

template class gradus::kv_cache<gradus::detail::compiled_device>;

namespace gradus::detail {

template class transformer<compiled_device>;
template class transformer_adaptor<compiled_device>;

template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::gpt2_network);
template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::t5_network);
template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::llama_network);
template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::bart_network);

}  // namespace gradus::detail
