#pragma once

namespace gradus {

/// How a layer holds its weights.
enum class weight_format {
  stored,  ///< The checkpoint's own dtype, so that every value is kept exactly.
  f32,     ///< 32-bit floats.
  f16,     ///< 16-bit IEEE floats.
  bf16,    ///< bfloat16.
  q8,      ///< 8.25 bits a weight: integers, with a scale for each 64.
  q6,      ///< 6.5 bits, with a scale for each 32.
  q4,  ///< 4.5 bits, with a scale for each 32. A model's embedding and head, which suffer most, are then held as q6.
};

/// What a layer with floating-point weights multiplies them by. Sums are in float32 either way.
enum class activation_format {
  f32,   ///< Its inputs as they are.
  bf16,  ///< Its inputs, rounded to bf16. The weights are then bf16 too, and some processors are twice as fast.
};

}  // namespace gradus
