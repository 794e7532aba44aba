#include "memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "emulator/block.hpp"

namespace emulator {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t guard_bytes = std::size_t{1} << 20;  // Wide, since a stray index is often a few columns out.
constexpr std::size_t pattern_bytes = std::size_t{2} << 20;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

/// The poison for the bytes from `address` on.
const std::byte* pattern(const void* address = nullptr) {
  static const auto* const words = new std::vector<std::uint16_t>(pattern_bytes / 2 + 1, 0x7ffd);
  return reinterpret_cast<const std::byte*>(words->data()) + reinterpret_cast<std::uintptr_t>(address) % 2;
}

/// A file of poison. Private mappings of it cost nothing until they are touched.
int pattern_file() {
  static const int file = [] {
    const int made = memfd_create("poison", MFD_CLOEXEC);
    if (write(made, pattern(), pattern_bytes) != static_cast<ssize_t>(pattern_bytes)) fail("cannot make a memory file");
    return made;
  }();
  return file;
}

std::byte* map(void* address, std::size_t bytes, int protection, int flags, int file) {
  void* const mapping = mmap(address, bytes, protection, flags | MAP_PRIVATE | MAP_NORESERVE, file, 0);
  if (mapping == MAP_FAILED) fail("cannot map memory");
  return static_cast<std::byte*>(mapping);
}

}  // namespace

void poison(void* first, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += pattern_bytes) {
    std::memcpy(static_cast<std::byte*>(first) + done, pattern(first), std::min(pattern_bytes, bytes - done));
  }
}

bool is_poisoned(const void* first, std::size_t bytes) {
  return bytes <= pattern_bytes && std::memcmp(first, pattern(first), bytes) == 0;
}

GuardedMemory::GuardedMemory(std::size_t bytes, std::size_t alignment)
    : bytes_(bytes),
      mapped_bytes_(round_up(bytes, page) + 2 * guard_bytes),
      mapping_(map(nullptr, mapped_bytes_, PROT_NONE, MAP_ANONYMOUS, -1)),
      data_(mapping_ + mapped_bytes_ - guard_bytes - round_up(bytes, alignment)) {
  const std::size_t usable = round_up(bytes, page);
  for (std::size_t done = 0; done < usable; done += pattern_bytes) {
    map(mapping_ + guard_bytes + done, std::min(pattern_bytes, usable - done), PROT_READ | PROT_WRITE, MAP_FIXED,
        pattern_file());
  }
}

GuardedMemory::~GuardedMemory() { munmap(mapping_, mapped_bytes_); }

bool GuardedMemory::red_zones_intact() const {
  const std::byte* const first = mapping_ + guard_bytes;
  const std::byte* const last = mapping_ + mapped_bytes_ - guard_bytes;
  const std::byte* const end = data_ + bytes_;
  return is_poisoned(first, static_cast<std::size_t>(data_ - first)) &&
         is_poisoned(end, static_cast<std::size_t>(last - end));
}

}  // namespace emulator
