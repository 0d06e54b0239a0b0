// A transformer with every size in its type, from embedding to head, and the mistakes that its types catch.

#include "common.hpp"

namespace sized {

using embed = dim<axis::embed, 64>;
using vocab = dim<axis::vocab, 1000>;
using inner = dim<axis::hidden, 160>;
using gated_inner = dim<axis::hidden, 320>;
using heads = attention_sizes<64, 8, 2, 16>;
using cache = sized_cache<2, 16>;

struct transformer {
  linear<embed, vocab> table;
  normalization<embed> norm;
  self_attention<cpu, heads> attention;
  feed_forward<cpu, embed, inner, gated_inner> mlp;
  rotation<cpu>::frequency_tensor frequencies;
};

floats<batch, vocab> forward(const transformer& net, cache& state, const new_tokens<cpu>& tokens) {
  const rotation<cpu> turn(tokens.positions(), net.frequencies);
  const token_features<cpu, embed> x = net.table.lookup(tokens.ids());
  const auto [queries, keys, values] = net.attention.project(net.norm(x), state.layout());
  remember(state, 0, tokens, turn(keys), values);
  const head_features<cpu, 8, 16> attended = attend(state, 0, tokens, turn(queries));
  const auto y = x + net.attention.out(merge_heads(attended));

#ifdef KEYS_AS_QUERIES_IN_THE_CACHE                   // remember ; sizes_differ<dim<axis::head, 2>, dim<axis::head, 8>>
  remember(state, 0, tokens, turn(queries), values);  // the mistake
#endif

#ifdef CACHE_OF_ANOTHER_HEAD_SIZE  // sizes_differ<dim<axis::head_dim, 16>, dim<axis::head_dim, 32>>
  auto other = some<sized_cache<2, 32>>();
  use(net.attention(x, other, 0, tokens));  // the mistake
#endif

#ifdef QUERIES_THAT_DO_NOT_GROUP                                // attend ; heads_do_not_group<8, 3>
  use(attend(some<sized_cache<3, 16>>(), 0, tokens, queries));  // the mistake
#endif

#ifdef HEADS_NOT_MERGED              // names_differ<dim<axis::head_dim, 16>, dim<axis::hidden, 128>>
  use(net.attention.out(attended));  // the mistake
#endif

#ifdef VALUES_PROJECTED_IN_PLACE_OF_THE_RESULT  // sizes_differ<dim<axis::hidden, 32>, dim<axis::hidden, 128>>
  use(net.attention.out(merge_heads(values)));  // the mistake
#endif

#ifdef OUTPUT_PROJECTION_FORGOTTEN  // names_differ<dim<axis::embed, 64>, dim<axis::hidden, 128>>
  use(x + merge_heads(attended));   // the mistake
#endif

#ifdef GATE_FORGOTTEN  // sizes_differ<dim<axis::hidden, 320>, dim<axis::hidden, 160>>
  use(net.mlp.down(activate(activation::silu, net.mlp.up(y))));  // the mistake
#endif

#ifdef FEED_FORWARD_OF_TWO_WIDTHS  // inner_sizes_differ<dim<axis::hidden, 256>, dim<axis::hidden, 160>>
  use(some<feed_forward<cpu, embed, inner, dim<axis::hidden, 256>>>()(y));  // the mistake
#endif

#ifdef NORM_OF_ANOTHER_MODEL                            // sizes_differ<dim<axis::embed, 64>, dim<axis::embed, 96>>
  use(some<normalization<dim<axis::embed, 96>>>()(y));  // the mistake
#endif

#ifdef HEAD_OF_ANOTHER_VOCABULARY  // sizes_differ<dim<axis::vocab, 1000>, dim<axis::vocab, 1024>>
  use(checked<floats<batch, vocab>>(some<linear<embed, dim<axis::vocab, 1024>>>()(tokens.last(y))));  // the mistake
#endif

  return net.table(tokens.last(net.norm(y + net.mlp(net.norm(y)))));
}

}  // namespace sized
