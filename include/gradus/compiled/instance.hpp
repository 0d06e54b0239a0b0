#pragma once

// `keywords` is `extern template` to declare a function template's instance, or `template` to define it. The signature
// is taken from the function, so that the lists of instances need not repeat it.
#define GRADUS_INSTANCE(keywords, ...) keywords decltype(__VA_ARGS__) __VA_ARGS__;
