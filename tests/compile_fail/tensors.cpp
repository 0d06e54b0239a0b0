#include "common.hpp"

#ifdef ADD_SIZES  // operator+ ; sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 200>>
void test() {
  use(argmax<axis::vocab>(some<small>() + some<large>()));  // the mistake
}
#endif

#ifdef ADD_NAMES  // names_differ<dim<axis::vocab, 100>, dim<axis::embed, 100>>
void test() {
  use(softmax<axis::vocab>(some<small>() + some<embedded>()));  // the mistake
}
#endif

#ifdef COMPARE_SIZES  // operator== ; sizes_differ
void test() {
  use(any(some<small>() == some<large>()));  // the mistake
}
#endif

#ifdef WHERE_SIZES  // where ; sizes_differ
void test() {
  use(where(some<small>() > 0, some<large>(), 0));  // the mistake
}
#endif

#ifdef MASKED_FILL_NAMES  // masked_fill ; names_differ
void test() {
  use(masked_fill(some<small>(), some<embedded>() > 0, 1));  // the mistake
}
#endif

#ifdef MATMUL_SIZES  // matmul ; sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 99>>
void test() {
  use(matmul(some<small>(), some<floats<dim<axis::vocab, 99>, dim<>>>()));  // the mistake
}
#endif

#ifdef MATMUL_NAMES  // matmul ; names_differ<dim<axis::vocab, 100>, dim<axis::batch
void test() {
  use(matmul(some<small>(), some<small>()));  // the mistake
}
#endif

#ifdef CAT_OTHER_AXIS  // cat ; sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 200>>
void test() {
  use(cat<axis::batch>(some<small>(), some<large>()));  // the mistake
}
#endif

#ifdef CAT_RANKS  // cat ; wrong_rank
void test() {
  use(cat<nth<0>>(some<small>(), some<floats<batch>>()));  // the mistake
}
#endif

#ifdef MISSING_NAME  // no_such_axis ; axis::seq
void test() {
  use(argmax<axis::seq>(some<small>()));  // the mistake
}
#endif

#ifdef MISSING_POSITION  // softmax ; no_such_axis ; nth<2>
void test() {
  use(softmax<nth<2>>(some<small>()));  // the mistake
}
#endif

#ifdef NAME_IN_UNKNOWN_SHAPE  // no_such_axis<any_shape, axis::vocab>
void test() {
  use(sum<axis::vocab>(some<loose>()));  // the mistake
}
#endif

#ifdef NAME_TWICE  // ambiguous_axis ; axis::seq
void test() {
  use(softmax<axis::seq>(some<floats<dim<axis::seq>, dim<axis::seq>>>()));  // the mistake
}
#endif

#ifdef NO_AXIS  // softmax ; axis_needed
void test() {
  use(softmax(some<small>()));  // the mistake
}
#endif

#ifdef SQUEEZE_WIDE  // squeeze ; size_is_not_one<dim<axis::vocab, 100>>
void test() {
  use(squeeze<axis::vocab>(some<small>()));  // the mistake
}
#endif

#ifdef RESHAPE_COUNT  // reshape ; element_counts_differ ; 12 ; 5
void test() {
  use(reshape<shape<dim<>, dim<unnamed, 5>>>(some<floats<dim<unnamed, 12>>>()));  // the mistake
}
#endif

#ifdef EXPAND_SIZES  // expand ; sizes_differ
void test() {
  use(expand<large::shape_type>(some<small>(), {2, 200}));  // the mistake
}
#endif

#ifdef ELEMENT_RANK  // wrong_rank
void test() {
  static_cast<void>(some<small>()(0));  // the mistake
}
#endif

#ifdef CHECKED_SIZES  // checked ; sizes_differ<dim<axis::vocab, 200>, dim<axis::vocab, 100>>
void test() {
  use(checked<large>(some<small>()));  // the mistake
}
#endif

#ifdef LEARN_IMPLICITLY  // any_shape ; dim<axis::vocab, 100>
void test() {
  const small x = some<loose>();  // the mistake
  use(x);
}
#endif

#ifdef ADD_DTYPES  // dtypes_differ<float, int>
void test() {
  use(some<small>() + some<integers>());  // the mistake
}
#endif

#ifdef MATMUL_DTYPES  // matmul ; dtypes_differ<float, bf16>
void test() {
  use(matmul(some<floats<dim<>>>(), cast<bf16>(some<floats<dim<>>>())));  // the mistake
}
#endif

#ifdef EXP_OF_INTEGERS  // wrong_dtype<int, elements::floating_point>
void test() {
  use(exp(some<integers>()));  // the mistake
}
#endif

#ifdef FLOAT_MASK  // where ; wrong_dtype<float, elements::boolean>
void test() {
  use(where(some<small>(), some<small>(), 0));  // the mistake
}
#endif

#ifdef FLOAT_INDICES  // gather ; wrong_dtype<float, elements::indices>
void test() {
  use(gather<axis::vocab>(some<small>(), some<large>()));  // the mistake
}
#endif

#ifdef FRACTION_TIMES_INTEGERS  // scalar_does_not_fit<double, int>
void test() {
  use(some<integers>() * 0.5);  // the mistake
}
#endif

#ifdef ADD_DEVICES  // devices_differ<cpu, emulated>
void test() {
  use(some<small>() + some<elsewhere>());  // the mistake
}
#endif

#ifdef CAT_DEVICES  // cat ; devices_differ<cpu, gpu<0>>
void test() {
  use(cat<axis::batch>(some<small>(), to<gpu<0>>(some<small>())));  // the mistake
}
#endif

#ifdef READ_ON_THE_HOST  // not_on_the_host<emulated>
void test() {
  static_cast<void>(some<elsewhere>()(0, 0));  // the mistake
}
#endif

#ifdef CREATE_UNKNOWN  // must_be_known<any_dtype, any_device>
void test() {
  use(zeros<loose>({1}));  // the mistake
}
#endif

#ifdef LINEAR_NAMES  // names_differ<dim<axis::vocab, 100>, dim<axis::embed
void test() {
  use(some<linear<dim<axis::embed>, dim<axis::hidden>>>()(some<small>()));  // the mistake
}
#endif

using heads = floats<batch, dim<axis::head, 4>, dim<axis::seq>, dim<axis::head_dim, 25>>;

#ifdef SPLIT_UNEVENLY  // split_axis ; element_counts_differ ; dim<axis::embed, 100> ; dim<axis::head, 3>
void test() {
  use(softmax<axis::head>(
      split_axis<axis::embed, dim<axis::head, 3>, dim<axis::head_dim>>(some<embedded>())));  // the mistake
}
#endif

#ifdef SPLIT_WITHOUT_SIZES  // split_axis ; sizes_needed
void test() {
  use(split_axis<axis::embed, dim<axis::head>, dim<axis::head_dim>>(some<embedded>()));  // the mistake
}
#endif

#ifdef MERGE_MISSING_NAME  // merge_axes ; no_such_axis ; axis::hidden
void test() {
  use(sum<axis::embed>(merge_axes<axis::embed, axis::head, axis::hidden>(some<heads>())));  // the mistake
}
#endif

#ifdef PERMUTE_TOO_FEW  // permute ; wrong_rank
void test() {
  use(sum<axis::head_dim>(permute<axis::batch, axis::seq, axis::head>(some<heads>())));  // the mistake
}
#endif

#ifdef CONTRACT_SIZES  // contract ; sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 200>>
void test() {
  use(sum<axis::batch>(contract<axis::vocab>(some<small>(), some<large>())));  // the mistake
}
#endif

#ifdef CONTRACT_MISSING_NAME  // contract ; no_such_axis ; axis::embed
void test() {
  use(sum<axis::vocab>(contract<axis::embed>(some<embedded>(), some<small>())));  // the mistake
}
#endif

#ifdef CONTRACT_UNNAMED  // contract ; names_needed
void test() {
  use(contract<axis::vocab>(some<small>(), some<floats<dim<>, dim<axis::vocab>>>()));  // the mistake
}
#endif

#ifdef BROADCAST_LIKE_OTHER_NAME  // broadcast_like ; no_such_axis
void test() {
  use(some<small>() - broadcast_like(some<embedded>(), some<small>()));  // the mistake
}
#endif

#ifdef SUM_TWICE  // sum ; repeated_axis
void test() {
  use(sum<axis::vocab, nth<1>>(some<small>()));  // the mistake
}
#endif

#ifdef VARIANCE_OF_INTEGERS  // var ; wrong_dtype<int, elements::floating_point>
void test() {
  use(var<axis::vocab>(some<integers>()));  // the mistake
}
#endif

#ifdef SLICE_PAST_THE_END  // slice ; axis_too_short<dim<axis::vocab, 100>, dim<axis::vocab, 101>>
void test() {
  use(slice<axis::vocab, 1, 101>(some<small>()));  // the mistake
}
#endif

#ifdef TOPK_TOO_MANY  // topk ; axis_too_short<dim<axis::vocab, 100>, dim<axis::top, 101>>
void test() {
  use(topk<axis::vocab, 101>(some<small>()).values);  // the mistake
}
#endif

#ifdef RANK_TAKEN_FOR_A_TOKEN  // argmax ; no_such_axis ; axis::top
void test() {
  use(argmax<axis::vocab>(topk<axis::vocab, 5>(some<small>()).values));  // the mistake
}
#endif

#ifdef SPLIT_SIZES  // split ; sizes_differ ; 100 ; 90
void test() {
  use(std::get<0>(split<axis::vocab, 60, 30>(some<small>())));  // the mistake
}
#endif

#ifdef STACK_SIZES  // stack ; sizes_differ<dim<axis::vocab, 100>, dim<axis::vocab, 200>>
void test() {
  use(stack(some<small>(), some<small>(), some<large>()));  // the mistake
}
#endif

#ifdef CAT_MANY_DTYPES  // cat ; dtypes_differ<float, int>
void test() {
  use(cat<axis::batch>(some<small>(), some<small>(), some<integers>()));  // the mistake
}
#endif

#ifdef RANDOM_INTEGERS_AS_NORMAL  // random_normal ; wrong_dtype<int, elements::floating_point>
void test() {
  use(random_normal<integers>(1, {2, 100}));  // the mistake
}
#endif

#ifdef TRIL_MISSING_NAME  // tril ; no_such_axis
void test() {
  use(tril<axis::vocab, axis::seq>(some<small>()));  // the mistake
}
#endif
