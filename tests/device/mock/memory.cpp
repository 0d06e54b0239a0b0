// The memory of the mock's GPUs.

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "device.hpp"

namespace mock {
namespace {

constexpr std::size_t granule = 256;  // What cudaMalloc aligns to.
constexpr std::size_t arena_bytes = std::size_t{8} << 30U;

template <class T>
T* reserve_addresses(std::size_t count, int protection) {
  void* const first = mmap(nullptr, count * sizeof(T), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(first, count * sizeof(T), MADV_HUGEPAGE);  // Changing the protection takes time for each page in use.
  return static_cast<T*>(first);
}

std::byte* const arena = reserve_addresses<std::byte>(arena_bytes, PROT_NONE);

/// For each granule, the bytes from its start to the end of its allocation.
std::uint32_t* const bytes_left = reserve_addresses<std::uint32_t>(arena_bytes / granule, PROT_READ | PROT_WRITE);

std::size_t used = 0;
std::size_t allocated = 0;
std::size_t capacity = std::size_t{2} << 30U;
int openings = 0;

/// By size. They outlive the objects that free memory as the program ends.
auto& freed = *new std::map<std::size_t, std::vector<std::byte*>>;

void mark(const std::byte* first, std::size_t bytes, bool is_live) {
  for (std::size_t done = 0; done < bytes; done += granule)
    bytes_left[(first - arena + done) / granule] = is_live ? static_cast<std::uint32_t>(bytes - done) : 0;
}

}  // namespace

void* memory::allocate(std::size_t bytes) {
  const std::size_t spaced = (bytes / granule + 2) * granule;
  if (bytes > free_bytes() || spaced > arena_bytes - used) return nullptr;
  std::vector<std::byte*>& same = freed[bytes];
  if (same.empty()) same.push_back(arena + std::exchange(used, used + spaced));
  std::byte* const data = same.back();
  same.pop_back();
  allocated += bytes;
  mark(data, bytes, true);
  const opened access;
  std::memset(data, 0xFF, std::min(bytes, std::size_t{4} << 20U));
  return data;
}

bool memory::free(void* data) {
  auto* const first = static_cast<std::byte*>(data);
  if (!holds(first, 1) || (first - arena) % granule != 0 || (first != arena && holds(first - granule, 1))) return false;
  const std::size_t bytes = bytes_left[(first - arena) / granule];
  mark(first, bytes, false);
  allocated -= bytes;
  freed[bytes].push_back(first);
  return true;
}

std::size_t memory::free_bytes() { return capacity - allocated; }

bool memory::is_device_address(const void* address) { return address >= arena && address < arena + arena_bytes; }

bool memory::holds(const void* first, std::size_t bytes) {
  if (!is_device_address(first)) return false;
  const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(first) - arena);
  return offset % granule + bytes <= bytes_left[offset / granule];
}

memory::opened::opened() {
  if (openings++ == 0) mprotect(arena, arena_bytes, PROT_READ | PROT_WRITE);
}

memory::opened::~opened() {
  if (--openings == 0) mprotect(arena, arena_bytes, PROT_NONE);
}

void set_free_memory(std::size_t bytes) {
  const auto mine = lock();
  capacity = allocated + bytes;
}

std::size_t allocated_bytes() {
  const auto mine = lock();
  return allocated;
}

}  // namespace mock
