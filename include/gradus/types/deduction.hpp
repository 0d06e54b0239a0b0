#pragma once

// Runs a rule at compile time: lowers types to plain values, applies the rule, and raises its verdict to a type.

#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/flatten.hpp>
#include <boost/hana/type.hpp>

#include <gradus/types/device.hpp>
#include <gradus/types/diagnostics.hpp>
#include <gradus/types/dtype.hpp>
#include <gradus/types/rules.hpp>
#include <gradus/types/shape.hpp>

namespace gradus::detail {

/// Stand for an axis that is given as an argument, and for one that is not given.
struct runtime_axis;
struct no_axis;

/// An operand of a rule: the names that it mentions, and its plain value given a list of all names.
/// Whatever is not a shape or a position is the name of an axis.
template <class Name>
struct operand {
  using names = hana::basic_tuple<hana::type<Name>>;
  template <class Names>
  static constexpr axis_choice value{axis_choice::by_name, position_in<Name, Names>};
};

template <class... Dims>
struct operand<shape<Dims...>> {
  using names = hana::basic_tuple<hana::type<typename Dims::name>...>;
  template <class Names>
  static constexpr dimensions value = [] {
    dimensions result;
    (result.push_back({position_in<typename Dims::name, Names>, Dims::size}), ...);
    return result;
  }();
};

template <auto Value>
struct nameless_operand {
  using names = hana::basic_tuple<>;
  template <class Names>
  static constexpr auto value = Value;
};

template <int Position>
struct operand<nth<Position>> : nameless_operand<axis_choice{axis_choice::by_position, Position}> {};
template <>
struct operand<runtime_axis> : nameless_operand<axis_choice{axis_choice::not_yet_known}> {};
template <>
struct operand<no_axis> : nameless_operand<axis_choice{}> {};
template <>
struct operand<any_shape> {
  using names = hana::basic_tuple<>;
  template <class Names>
  static constexpr dimensions value = dimensions::unranked();
};

template <class... Operands>
using names_of =
    decltype(hana::flatten(hana::basic_tuple<operand<unnamed>::names, typename operand<Operands>::names...>{}));

template <class Rule, class... Operands>
struct deduction {
  using names = names_of<Operands...>;
  static constexpr verdict result = Rule::apply(operand<Operands>::template value<names>...);
  static constexpr bool ok = result.broken == violation::none;

 private:
  template <int Name, index_t Size>
  using raised = dim<typename std::remove_cvref_t<decltype(hana::at_c<Name>(names{}))>::type, Size>;

  template <int... Axis>
  static auto raise(std::integer_sequence<int, Axis...>)
      -> shape<raised<result.shape[Axis].name, result.shape[Axis].size>...>;

  using first = raised<result.first.name, result.first.size>;
  using second = raised<result.second.name, result.second.size>;

  template <violation Kind, class Mistake, class Otherwise>
  using on = std::conditional_t<result.broken == Kind, Mistake, Otherwise>;

 public:
  using type = std::conditional_t<result.shape.ranked,
                                  decltype(raise(std::make_integer_sequence<int, result.shape.rank()>{})), any_shape>;

  // clang-format off
  using mistake = on<violation::sizes, sizes_differ<first, second>,
                  on<violation::names, names_differ<first, second>,
                  on<violation::rank, wrong_rank<Operands...>,
                  on<violation::no_such_axis, no_such_axis<Operands...>,
                  on<violation::ambiguous_axis, ambiguous_axis<Operands...>,
                  on<violation::repeated_axis, repeated_axis<Operands...>,
                  on<violation::axis_needed, axis_needed<Operands...>,
                  on<violation::name_needed, names_needed<Operands...>,
                  on<violation::too_short, axis_too_short<first, second>,
                  on<violation::not_one, size_is_not_one<first>,
                  on<violation::element_count, element_counts_differ<Operands...>, well_typed>>>>>>>>>>>;
  // clang-format on
};

template <class Rule, class... Operands>
using shape_mistake = typename deduction<Rule, Operands...>::mistake;

/// Two dtypes, or two devices, that must be the same, where `Unknown` defers to the other.
template <class Unknown, class A, class B>
inline constexpr bool may_agree = std::same_as<A, B> || std::same_as<A, Unknown> || std::same_as<B, Unknown>;

template <class A, class B>
using common_dtype = std::conditional_t<std::same_as<A, any_dtype>, B, A>;

template <class A, class B>
using common_device = std::conditional_t<std::same_as<A, any_device>, B, A>;

template <class A, class B>
using dtype_mistake = unless<may_agree<any_dtype, A, B>, dtypes_differ<A, B>>;

template <class A, class B>
using device_mistake = unless<may_agree<any_device, A, B>, devices_differ<A, B>>;

template <class T, class Accepted>
using kind_mistake = unless<may_be_among<T, Accepted>, wrong_dtype<T, Accepted>>;

/// A scalar must not lose its fraction.
template <class Scalar, class T>
using scalar_mistake = unless<std::integral<Scalar> || !std::integral<T>, scalar_does_not_fit<Scalar, T>>;

/// Of two tensors with one device and one dtype, whose shapes obey a rule.
template <class Rule, class A, class B, class... Axis>
using pair_mistake = first_mistake<device_mistake<typename A::device_type, typename B::device_type>,
                                   dtype_mistake<typename A::value_type, typename B::value_type>,
                                   shape_mistake<Rule, typename A::shape_type, typename B::shape_type, Axis...>>;

template <class Rule, class X, class Indices, class Axis>
using index_mistake = first_mistake<device_mistake<typename X::device_type, typename Indices::device_type>,
                                    kind_mistake<typename Indices::value_type, elements::indices>,
                                    shape_mistake<Rule, typename X::shape_type, typename Indices::shape_type, Axis>>;

template <class A, class B>
using matmul_mistake =
    first_mistake<pair_mistake<rules::matmul, A, B>,
                  kind_mistake<common_dtype<typename A::value_type, typename B::value_type>, elements::numbers>>;

template <class To, class From>
using learning_mistake = pair_mistake<rules::same, To, From>;

/// Whether `To` says nothing that `From` does not: unifying the two then leaves `From` as it is.
template <class From, class To>
concept shape_forgets_to =
    std::same_as<From, To> ||
    (deduction<rules::same, From, To>::ok && std::same_as<typename deduction<rules::same, From, To>::type, From>);

}  // namespace gradus::detail
