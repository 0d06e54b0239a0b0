#pragma once

// A header declares, and the .ipp file beside it defines. Each header ends by including its .ipp file, unless
// GRADUS_COMPILED says that the program links gradus::compiled, whose sources include those files instead.
//
// Files that are built either way can be linked together. The standard does not promise that, but inline functions are
// weak symbols, which give way to the library's. So state belongs in inline variables or in plain `inline` functions: a
// static local of a GRADUS_DEFINITION function could exist twice.

/// Stands before each definition of a function in an .ipp file. It is a call in both builds, and compiled once.
/// GCC warns of that attribute on a definition that is `= default`, so one of those takes the second macro.
#if defined(GRADUS_COMPILED)
#define GRADUS_DEFINITION
#define GRADUS_DEFAULTED
#else
#define GRADUS_DEFINITION [[gnu::noinline]] inline
#define GRADUS_DEFAULTED inline
#endif

// A template on the device keeps its definition in a header, since no library could hold it for every `gpu<N>`. The
// two macros at the end say that its instance for `cpu` is in gradus::compiled, so that no other file instantiates it.
// The project's own programs have such libraries for `emulated` and `gpu<0>` too.

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of templates and types.
#if defined(GRADUS_COMPILED)
#define GRADUS_ON_CPU(declare, ...) extern template declare(cpu, __VA_ARGS__);
#else
#define GRADUS_ON_CPU(...)
#endif

#if defined(GRADUS_COMPILED_FOR_EMULATED)
#define GRADUS_ON_EMULATED(declare, ...) extern template declare(emulated, __VA_ARGS__);
#else
#define GRADUS_ON_EMULATED(...)
#endif

#if defined(GRADUS_COMPILED_FOR_GPU)
#define GRADUS_ON_GPU(declare, ...) extern template declare(gpu<0>, __VA_ARGS__);
#else
#define GRADUS_ON_GPU(...)
#endif

#define GRADUS_ON_DEVICES(...) GRADUS_ON_CPU(__VA_ARGS__) GRADUS_ON_EMULATED(__VA_ARGS__) GRADUS_ON_GPU(__VA_ARGS__)

#define GRADUS_CLASS_INSTANCE(Device, name) class name<Device>

/// The signature is taken from the function, so it is not written twice. Further arguments go before the device.
#define GRADUS_FUNCTION_INSTANCE(Device, name, ...) \
  decltype(name<__VA_ARGS__ __VA_OPT__(, ) Device>) name<__VA_ARGS__ __VA_OPT__(, ) Device>
// NOLINTEND(bugprone-macro-parentheses)

/// Only the members that are defined outside the class are spared.
#define GRADUS_COMPILED_CLASS(name) GRADUS_ON_DEVICES(GRADUS_CLASS_INSTANCE, name)
#define GRADUS_COMPILED_FUNCTION(...) GRADUS_ON_DEVICES(GRADUS_FUNCTION_INSTANCE, __VA_ARGS__)
