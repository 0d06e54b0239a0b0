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
