#pragma once

// From a sound file to what Whisper's encoder reads: a log-mel spectrogram of 30 seconds.

#include <samplerate.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

#include <gradus/tensor.hpp>
#include <sndfile.hh>

namespace sound {

using namespace gradus;

struct frame;
struct tap;
struct frequency;
struct band;

template <class Rows, class Columns>
using matrix = tensor<shape<dim<Rows>, dim<Columns>>, float, cpu>;

inline constexpr index_t rate = 16'000;
inline constexpr index_t seconds = 30;
inline constexpr index_t window = 400;
inline constexpr index_t hop = 160;
inline constexpr index_t frequencies = window / 2 + 1;

/// One channel at Whisper's rate.
inline std::vector<float> read(const std::string& path) {
  SndfileHandle file(path);
  if (file.error() != 0) throw std::runtime_error(path + ": " + file.strError());
  if (file.frames() > seconds * file.samplerate()) throw std::runtime_error(path + ": it is longer than 30 seconds");
  std::vector<float> all(file.frames() * file.channels());
  std::vector<float> mono(file.readf(all.data(), file.frames()));
  for (std::size_t i = 0; i < mono.size() * file.channels(); ++i)
    mono[i / file.channels()] += all[i] / static_cast<float>(file.channels());
  if (file.samplerate() == rate || mono.empty()) return mono;

  std::vector<float> resampled(seconds * rate);
  SRC_DATA job{};
  job.data_in = mono.data();
  job.input_frames = std::ssize(mono);
  job.data_out = resampled.data();
  job.output_frames = std::ssize(resampled);
  job.src_ratio = static_cast<double>(rate) / file.samplerate();
  if (const int error = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 1); error != 0)
    throw std::runtime_error(path + ": " + src_strerror(error));
  return resampled;
}

template <class Rows, class Columns>
matrix<Rows, Columns> tabulated(index_t rows, index_t columns, const auto& value_at) {
  std::vector<double> values(rows * columns);
  for (index_t i = 0; i < rows * columns; ++i) values[i] = value_at(i / columns, i % columns);
  return from_values<matrix<Rows, Columns>>({rows, columns}, values);
}

/// Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above.
inline matrix<frequency, band> mel_filters(index_t bands) {
  const double step = std::log(6.4) / 27;
  const double highest = 15 + std::log(rate / 2000.0) / step;
  const auto edge = [&](index_t i) {
    const double mel = highest * static_cast<double>(i) / static_cast<double>(bands + 1);
    return mel < 15 ? mel * 200 / 3 : 1000 * std::exp((mel - 15) * step);
  };
  return tabulated<frequency, band>(frequencies, bands, [&](index_t bin, index_t i) {
    const double hertz = static_cast<double>(bin * rate) / window;
    const double rise = (hertz - edge(i)) / (edge(i + 1) - edge(i));
    const double fall = (edge(i + 2) - hertz) / (edge(i + 2) - edge(i + 1));
    return std::max(0.0, std::min(rise, fall)) * 2 / (edge(i + 2) - edge(i));
  });
}

inline matrix<frame, band> spectrogram(std::vector<float> samples, index_t bands) {
  constexpr index_t last = seconds * rate - 1;
  samples.resize(last + 1);
  // A frame is centred on its time, and the sound is mirrored at both ends.
  const auto frames = tabulated<frame, tap>((last + 1) / hop, window, [&](index_t time, index_t i) {
    return samples[last - std::abs(last - std::abs(time * hop + i - window / 2))];
  });
  const auto power_at = [&](double phase) {
    const auto part = matmul(frames, tabulated<tap, frequency>(window, frequencies, [&](index_t i, index_t bin) {
                               const double angle = 2 * std::numbers::pi * static_cast<double>(i) / window;
                               return (1 - std::cos(angle)) / 2 * std::cos(angle * static_cast<double>(bin) + phase);
                             }));
    return part * part;
  };
  const auto energy = matmul(power_at(0) + power_at(std::numbers::pi / 2), mel_filters(bands));
  const auto level = log(maximum(energy, 1e-10F)) / std::numbers::ln10_v<float>;
  return (maximum(level, max<frame>(max<band>(level)) - 8) + 4) / 4;
}

}  // namespace sound
