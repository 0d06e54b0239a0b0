// The other families of models, and the adaptor through which the engine runs them all, for one device.

#include <gradus/compiled/settings.hpp>

#include <gradus/models.hpp>

template class gradus::decoder_reader<gradus::detail::compiled_device>;

namespace gradus::detail {

template class transformer_adaptor<compiled_device>;

#define GRADUS_COMPILE_FAMILY(name) template GRADUS_FUNCTION_INSTANCE(compiled_device, load_network, families::name);
GRADUS_OTHER_FAMILIES(GRADUS_COMPILE_FAMILY)
#undef GRADUS_COMPILE_FAMILY

template GRADUS_FUNCTION_INSTANCE(compiled_device, all_families);

}  // namespace gradus::detail
