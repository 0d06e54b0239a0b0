#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <openssl/evp.h>

#include <gradus/io/hub/http.hpp>
#include <gradus/io/hub/names.hpp>
#include <gradus/io/input_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

/// The hash of `prefix` and then the file, in hexadecimal.
inline std::string hash_of(const EVP_MD* algorithm, std::string_view prefix, const input_file& file,
                           const std::stop_token& stop) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail(failure_code::io, file.path(), ": OpenSSL could not compute the hash");
  };
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(context && EVP_DigestInit_ex(context.get(), algorithm, nullptr) == 1);
  check(EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()) == 1);

  constexpr std::uint64_t piece = 1 << 20;
  for (std::uint64_t offset = 0, size = file.size(); offset < size; offset += piece) {
    fail_if_stopped(stop);
    const std::string bytes = file.read(offset, std::min(piece, size - offset));
    check(EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1);
  }

  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  check(EVP_DigestFinal_ex(context.get(), digest.data(), &length) == 1);
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (unsigned i = 0; i < length; ++i) text += {digits[digest[i] / 16], digits[digest[i] % 16]};
  return text;
}

/// Any file agrees with an ETag that is not a hash.
inline bool agrees_with_etag(const input_file& file, std::string_view etag, const std::stop_token& stop) {
  const auto matches = [&](const EVP_MD* algorithm, std::string_view prefix) {
    return hash_of(algorithm, prefix, file, stop) == etag;
  };
  const std::string git_prefix = concat("blob ", file.size(), '\0');
  if (is_hex(etag, 64)) return matches(EVP_sha256(), "") || matches(EVP_sha256(), git_prefix);
  return !is_hex(etag, 40) || matches(EVP_sha1(), git_prefix);
}

}  // namespace gradus::detail::hub
