// This file does not compile, on purpose: it adds the scores of two models whose vocabularies differ.
// error: sizes_differ<dim<axis::vocab, 50257>, dim<axis::vocab, 32128>>

#include <gradus/tensor.hpp>

using namespace gradus;

using gpt2_scores = tensor<shape<dim<axis::batch>, dim<axis::vocab, 50257>>, float, cpu>;
using t5_scores = tensor<shape<dim<axis::batch>, dim<axis::vocab, 32128>>, float, cpu>;

auto vote(const gpt2_scores& a, const t5_scores& b) {
  return argmax<axis::vocab>(a + b);  // the mistake
}
