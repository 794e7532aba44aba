#include "faults/heap.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include "c_abi/caller.hpp"

namespace gamhal::test {
namespace {

std::atomic<Index> live = 0;

bool is_in_gamhal(const void* code) {
  Dl_info info{};
  return dladdr(code, &info) != 0 && std::strstr(info.dli_fname, "libgamhal.so") != nullptr;
}

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void* try_allocate(std::size_t bytes, const void* caller) noexcept {
  if (inside_library() && (!heap_faults().gamhal_only || is_in_gamhal(caller)) && heap_faults().fuse.trips()) {
    return nullptr;
  }
  void* memory = std::malloc(bytes + (bytes == 0 ? 1 : 0));
  if (memory != nullptr) ++live;
  return memory;
}

void release(void* memory) noexcept {
  if (memory != nullptr) --live;
  std::free(memory);
}
// NOLINTEND(cppcoreguidelines-no-malloc)

void* allocate(std::size_t bytes, const void* caller) {
  void* memory = try_allocate(bytes, caller);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

HeapFaults& heap_faults() {
  thread_local HeapFaults faults;
  return faults;
}

Index live_allocations() { return live; }

}  // namespace gamhal::test

using gamhal::test::allocate;
using gamhal::test::release;
using gamhal::test::try_allocate;

// Every form, since a sanitizer supplies its own for those that are left out.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) { return allocate(bytes, __builtin_return_address(0)); }
void* operator new[](std::size_t bytes) { return allocate(bytes, __builtin_return_address(0)); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return try_allocate(bytes, __builtin_return_address(0));
}
void* operator new[](std::size_t bytes, const std::nothrow_t&) noexcept {
  return try_allocate(bytes, __builtin_return_address(0));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete[](void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }
void operator delete[](void* memory, std::size_t) noexcept { release(memory); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
