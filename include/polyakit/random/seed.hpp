// The seed that an integer stands for, in both languages.
#pragma once

#include <cstdint>

namespace polyakit {

/// The first 64 bits of NumPy's `default_rng(seed)`, which is where Python's `rng=seed` starts: O'Neill's
/// (2015) seed sequence, and then one step of her PCG64.
inline std::uint64_t seed_from(std::uint64_t seed) {
  const auto hasher = [](std::uint32_t key, std::uint32_t growth) {
    return [=](std::uint32_t word) mutable {
      word ^= key;
      key *= growth;
      word *= key;
      return word ^ (word >> 16);
    };
  };
  auto hash_in = hasher(0x43b0d7e5, 0x931e8875), hash_out = hasher(0x8b51f9dd, 0x58f38ded);
  std::uint32_t pool[4] = {std::uint32_t(seed), std::uint32_t(seed >> 32), 0, 0};
  for (std::uint32_t& word : pool) word = hash_in(word);
  for (int from = 0; from < 4; ++from)
    for (int to = 0; to < 4; ++to) {
      if (from == to) continue;
      pool[to] = 0xca01f9dd * pool[to] - 0x4973f715 * hash_in(pool[from]);
      pool[to] ^= pool[to] >> 16;
    }

  __extension__ using Wide = unsigned __int128;
  const auto next_wide = [&] {
    Wide wide = 0;
    for (int k = 0; k < 4; ++k) wide |= Wide{hash_out(pool[k])} << 32 * (k ^ 2);
    return wide;
  };
  const Wide start = next_wide(), increment = next_wide() << 1 | 1;
  const Wide multiplier = Wide{0x2360ed051fc65da4} << 64 | 0x4385df649fccf645;
  const Wide state = ((increment + start) * multiplier + increment) * multiplier + increment;
  const auto folded = std::uint64_t(state >> 64 ^ state), turn = std::uint64_t(state >> 122);
  return folded >> turn | folded << (-turn & 63);
}

}  // namespace polyakit
