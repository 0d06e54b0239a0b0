#pragma once

/// A filter is a processor that reshapes or narrows the distribution. Each sees the probabilities of what the previous
/// one left, renormalised, and keeps at least `at_least` tokens.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <gradus/generation/context/noise.hpp>
#include <gradus/generation/steps/chain.hpp>

namespace gradus {
namespace detail {

namespace exposed {

/// What the filters share.
template <class Rule>
class filter : public link_tag {
 public:
  /// The scores, with all but the kept tokens masked.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& /*context*/, const scores_on<Device>& candidates) const {
    return active_ ? filtered(candidates, rule_, at_least_) : candidates;
  }

 protected:
  filter(Rule rule, index_t at_least, bool active)
      : rule_(rule), at_least_(valid("at_least", at_least, at_least > 0, "positive")), active_(active) {}

 private:
  Rule rule_;
  index_t at_least_;
  bool active_;
};

}  // namespace exposed

using exposed::filter;

inline double probability(std::string_view name, double p) {
  return valid(name, p, p >= 0 && p <= 1, "between 0 and 1");
}

}  // namespace detail

/// Divides the scores: below 1 it sharpens the distribution, and above 1 it flattens it. Zero, or next to it, leaves
/// only the best token.
class temperature : public detail::link_tag {
 public:
  /// \throws invalid_argument if `value` is not between 0 and 1e12.
  explicit temperature(double value)
      : value_(static_cast<float>(
            detail::valid("temperature", value, value >= 0 && value <= 1e12, "between 0 and 1e12"))) {}

  /// The divided scores.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& /*context*/, detail::scores_on<Device> candidates) const {
    float& pending = detail::core_of(candidates).temperature;
    if (pending * value_ < 1e-12F) return detail::filtered(candidates, detail::filters::only_best{});
    pending *= value_;
    return candidates;
  }

 private:
  float value_;
};

/// Keeps the `k` best tokens and any that tie with the last of them. 0 keeps all.
struct top_k : detail::filter<detail::filters::top_k> {
  /// \throws invalid_argument if `k` is negative, or `at_least` is not positive.
  explicit top_k(index_t k, index_t at_least = 1)
      : filter({detail::valid("top_k", k, k >= 0, "0 or more")}, at_least, k > 0) {}
};

/// Keeps the fewest best tokens whose probabilities add up to `p`.
struct top_p : detail::filter<detail::filters::top_p> {
  /// \throws invalid_argument if `p` is not between 0 and 1, or `at_least` is not positive.
  explicit top_p(double p, index_t at_least = 1) : filter({detail::probability("top_p", p)}, at_least, p < 1) {}
};

/// Keeps the tokens that are at least `p` times as likely as the best.
struct min_p : detail::filter<detail::filters::min_p> {
  /// \throws invalid_argument if `p` is not between 0 and 1, or `at_least` is not positive.
  explicit min_p(double p, index_t at_least = 1) : filter({detail::probability("min_p", p)}, at_least, p > 0) {}
};

/// Keeps the tokens whose surprise is nearest the entropy, until their probabilities add up to `p`.
struct typical_p : detail::filter<detail::filters::typical> {
  /// \throws invalid_argument if `p` is not between 0 and 1, or `at_least` is not positive.
  explicit typical_p(double p, index_t at_least = 1) : filter({detail::probability("typical_p", p)}, at_least, p < 1) {}
};

/// Keeps the tokens whose probability is at least `epsilon`.
struct epsilon_cutoff : detail::filter<detail::filters::epsilon> {
  /// \throws invalid_argument if `epsilon` is not between 0 and 1, or `at_least` is not positive.
  explicit epsilon_cutoff(double epsilon, index_t at_least = 1)
      : filter({detail::probability("epsilon_cutoff", epsilon), false}, at_least, epsilon > 0) {}
};

/// Like `epsilon_cutoff`, with the lesser of eta and sqrt(eta) * e^-entropy.
struct eta_cutoff : detail::filter<detail::filters::epsilon> {
  /// \throws invalid_argument if `eta` is not between 0 and 1, or `at_least` is not positive.
  explicit eta_cutoff(double eta, index_t at_least = 1)
      : filter({detail::probability("eta_cutoff", eta), true}, at_least, eta > 0) {}
};

/// Keeps the tokens within `n` standard deviations of the best score. Masked ones do not count. 0 keeps all.
struct top_n_sigma : detail::filter<detail::filters::top_n_sigma> {
  /// \throws invalid_argument if `n` is negative, or `at_least` is not positive.
  explicit top_n_sigma(double n, index_t at_least = 1)
      : filter({detail::valid("top_n_sigma", n, n >= 0 && n <= 1e30, "0 or more")}, at_least, n > 0) {}
};

/// XTC: at each step, with the given probability, masks the tokens whose own is at least `threshold`, except for the
/// least likely of them.
class exclude_top_choices : public detail::link_tag {
 public:
  /// \throws invalid_argument if `probability` or `threshold` is not between 0 and 1, or `at_least` is not positive.
  exclude_top_choices(double probability, double threshold, std::uint64_t seed, index_t at_least = 1)
      : probability_(detail::probability("xtc_probability", probability)),
        threshold_(detail::probability("xtc_threshold", threshold)),
        seed_(seed),
        at_least_(detail::valid("at_least", at_least, at_least > 0, "positive")) {}

  /// The scores, with the likely tokens masked in the rows whose draw says so.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const detail::scores_on<Device>& candidates) const {
    if (probability_ == 0) return candidates;
    detail::require_one_per_row("exclude_top_choices", candidates.rows(), context.size());
    const auto draws = uniform_noise(context, seed_, "xtc");
    const detail::filters::exclude_top_choices rule{probability_, threshold_, detail::device_data(draws)};
    return detail::filtered(candidates, rule, at_least_);
  }

 private:
  double probability_;
  double threshold_;
  std::uint64_t seed_;
  index_t at_least_;
};

}  // namespace gradus
