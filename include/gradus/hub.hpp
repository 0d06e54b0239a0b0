#pragma once

// Checkpoints by name, from the Hugging Face Hub. Needs libcurl, libcrypto and nlohmann/json: link gradus::hub.

#include <gradus/io/hub/options.hpp>
#include <gradus/io/hub/progress_bar.hpp>
#include <gradus/io/hub/resolve.hpp>
