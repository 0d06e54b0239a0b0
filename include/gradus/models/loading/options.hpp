#pragma once

#include <gradus/types/weight_format.hpp>

namespace gradus {

struct load_options {
  weight_format weights = weight_format::stored;
  bool generation_config = true;  ///< If false, only the special tokens are taken from the checkpoint's settings.
};

}  // namespace gradus
