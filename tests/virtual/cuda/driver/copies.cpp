// Copies and memsets, which run on the copy engine beside the kernels.
#include <algorithm>
#include <cstring>

#include "machine.h"
#include "memory.h"

namespace vgpu {
namespace {

enum class Side { host, device };
enum class Call { sync, async };

double transfer_ns(size_t bytes) {
  constexpr double setup_ns = 2000, emc_cycles_per_byte = 6;
  return setup_ns + bytes * emc_cycles_per_byte * 1e9 / machine_emc_hz();
}

// The allocation that holds the range; null for the host's own, pageable memory.
Allocation* holder(Address address, size_t size, Side side) {
  Allocation* memory = allocation_at(address);
  require(memory ? size <= memory->base + memory->size - address : address && side == Side::host);
  require(!memory || side == Side::device || memory->kind != Memory::device);
  return memory;
}

int copy(Address to, Side to_side, Address from, Side from_side, size_t size, Handle stream, Call call) {
  return in_context([=] {
    if (size == 0) return;
    Allocation* const target = holder(to, size, to_side);
    Allocation* const source = holder(from, size, from_side);
    // The driver stages pageable memory before it returns.
    const auto* bytes = reinterpret_cast<const char*>(from);
    const auto staged = source ? nullptr : std::make_shared<std::string>(bytes, size);
    Task task;
    task.engine = Engine::copy;
    task.run = [=](double) {
      if (target) target->set_open(true);
      if (source) source->set_open(true);
      std::memmove(reinterpret_cast<void*>(to), staged ? staged->data() : bytes, size);
      return transfer_ns(2 * size);
    };
    const auto queued = submit(stream_of(stream), std::move(task));
    // Even the synchronous calls return early when they copy to device memory from anything but pinned.
    const bool returns_early = target && target->kind == Memory::device && (!source || source->kind == Memory::device);
    if (!target || (call == Call::sync && !returns_early)) wait_for(queued);
  });
}

template <class T> int fill(Address to, T value, size_t count, Handle stream, Call call) {
  return in_context([=] {
    if (count == 0) return;
    require(to % sizeof(T) == 0 && count <= SIZE_MAX / sizeof(T));
    Allocation* const target = holder(to, count * sizeof(T), Side::device);
    require(target->unconfirmed_attaches || target->usable_from(*stream_of(stream)), INVALID_VALUE,
            "a memset of memory that is attached to the host or another stream");
    Task task;
    task.engine = Engine::copy;
    task.run = [=](double) {
      target->set_open(true);
      std::fill_n(reinterpret_cast<T*>(to), count, value);
      return transfer_ns(count * sizeof(T));
    };
    const auto queued = submit(stream_of(stream), std::move(task));
    if (call == Call::sync && target->kind != Memory::device) wait_for(queued);
  });
}

Side side_of(Address address) {
  const std::lock_guard<std::mutex> held(driver_lock);
  return allocation_at(address) ? Side::device : Side::host;
}

}  // namespace

#define COPIES(name, suffix, to_side, from_side)                                     \
  API name##suffix(Address to, Address from, size_t size) {                          \
    return copy(to, to_side, from, from_side, size, nullptr, Call::sync);            \
  }                                                                                  \
  API name##Async##suffix(Address to, Address from, size_t size, Handle stream) {    \
    return copy(to, to_side, from, from_side, size, stream, Call::async);            \
  }
COPIES(cuMemcpyHtoD, _v2, Side::device, Side::host)
COPIES(cuMemcpyDtoH, _v2, Side::host, Side::device)
COPIES(cuMemcpyDtoD, _v2, Side::device, Side::device)
COPIES(cuMemcpy, , side_of(to), side_of(from))

#define MEMSETS(bits)                                                                             \
  API cuMemsetD##bits##_v2(Address to, uint##bits##_t value, size_t count) {                      \
    return fill(to, value, count, nullptr, Call::sync);                                           \
  }                                                                                               \
  API cuMemsetD##bits##Async(Address to, uint##bits##_t value, size_t count, Handle stream) {     \
    return fill(to, value, count, stream, Call::async);                                           \
  }
MEMSETS(8)
MEMSETS(16)
MEMSETS(32)

}  // namespace vgpu
