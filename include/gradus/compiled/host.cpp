// What `generate`, backends and pipelines do on the host, whatever the device.

#include <gradus/compiled/settings.hpp>

#include <gradus/generation/options/resolution.ipp>
#include <gradus/generation/strategies/beam_ledger.ipp>
#include <gradus/pipeline/text_stream.ipp>
#include <gradus/pipeline/text_writer.ipp>
#include <gradus/serving/answer_channel.ipp>
#include <gradus/serving/current_failure.ipp>
#include <gradus/serving/options.ipp>
#include <gradus/serving/prefix_store.ipp>
