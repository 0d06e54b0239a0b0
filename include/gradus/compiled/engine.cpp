// `generate`, `score`, backends and pipelines, for one device and any model.

#include <gradus/compiled/settings.hpp>

#include <gradus/generation.hpp>
#include <gradus/pipeline/chat_history.hpp>
#include <gradus/serving/worker_pool.hpp>

template class gradus::generation_record<gradus::detail::compiled_device>;
template class gradus::token_by_token<gradus::detail::compiled_device>;
template class gradus::beam_search<gradus::detail::compiled_device>;

namespace gradus::detail {

template class draft_row<compiled_device>;
template class generation<compiled_device>;
template class worker_pool<compiled_device>;
template class pipeline_core<compiled_device>;
template class chat_history<compiled_device>;

template GRADUS_FUNCTION_INSTANCE(compiled_device, processors_from);
template GRADUS_FUNCTION_INSTANCE(compiled_device, plan_resolved);
template GRADUS_FUNCTION_INSTANCE(compiled_device, generate_with);
template GRADUS_FUNCTION_INSTANCE(compiled_device, score_with);

}  // namespace gradus::detail
