// Allocating device, pinned and managed memory, and attaching the last to streams.
#include "memory.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "machine.h"
#include "sm/sm.h"

namespace vgpu {
namespace {

// The largest page size of any host. One such page, always closed, follows each allocation.
constexpr size_t page = 65536;

auto& allocations = immortal<std::map<Address, Allocation>>();
size_t used_bytes;

size_t whole_pages(size_t bytes) { return (bytes + page - 1) / page * page; }

bool host_may_touch(const Allocation& memory) {
  if (memory.kind != Memory::managed) return memory.kind == Memory::pinned;
  if (board().concurrent_managed_access) return true;
  if (memory.unconfirmed_attaches) return false;
  switch (memory.attached()) {
    case ATTACH_HOST: return true;
    case ATTACH_SINGLE: return memory.owner->idle();
    default: return !work_in_flight();
  }
}

Allocation& allocate(size_t size, Memory kind) {
  require(size > 0);
  require(size <= board().available_bytes - used_bytes, OUT_OF_MEMORY);
  void* start = mmap(nullptr, whole_pages(size) + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, OUT_OF_MEMORY);
  madvise(start, size, MADV_HUGEPAGE);
  const Address base = reinterpret_cast<Address>(start);
  Allocation& memory = allocations[base] = {base, size, kind, false};
  used_bytes += size;
  memory.set_open(true);
  std::memset(start, garbage, size);
  return memory;
}

void unmap(const Allocation& memory) {
  munmap(reinterpret_cast<void*>(memory.base), whole_pages(memory.size) + page);
  used_bytes -= memory.size;
}

void release(Address base, bool pinned) {
  const auto found = allocations.find(base);
  require(found != allocations.end() && (found->second.kind == Memory::pinned) == pinned);
  wait_for_device();
  unmap(found->second);
  allocations.erase(found);
}

Allocation& managed_at(Address address) {
  Allocation* memory = allocation_at(address);
  require(memory && memory->kind == Memory::managed);
  return *memory;
}

}  // namespace

bool Allocation::usable_from(const Stream& stream) const {
  if (kind != Memory::managed || board().concurrent_managed_access) return true;
  return attached() == ATTACH_GLOBAL || (attached() == ATTACH_SINGLE && owner.get() == &stream);
}

void Allocation::set_open(bool wanted) {
  if (wanted == open) return;
  open = wanted;
  if (mprotect(reinterpret_cast<void*>(base), whole_pages(size), open ? PROT_READ | PROT_WRITE : PROT_NONE)) {
    std::perror("virtual GPU: mprotect"), std::abort();
  }
}

Allocation* allocation_at(Address address) {
  auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  Allocation& memory = (--next)->second;
  return address - memory.base < memory.size ? &memory : nullptr;
}

void protect_memory() {
  for (auto& [base, memory] : allocations) memory.set_open(host_may_touch(memory));
}

void drop_memory() {
  for (const auto& [base, memory] : allocations) unmap(memory);
  allocations.clear();
}

API cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&] { *free = board().available_bytes - used_bytes, *total = board().total_bytes; });
}

API cuMemAlloc_v2(Address* address, size_t size) {
  return in_context([&] { *address = allocate(size, Memory::device).base, protect_memory(); });
}

API cuMemAllocManaged(Address* address, size_t size, unsigned attachment) {
  return in_context([&] {
    require(attachment == ATTACH_GLOBAL || attachment == ATTACH_HOST);
    if (!board().integrated) machine_log_fault("managed-on-discrete", std::to_string(size).c_str());
    Allocation& memory = allocate(size, Memory::managed);
    memory.first_attachment = memory.attachment = attachment;
    *address = memory.base;
    protect_memory();
  });
}

API cuMemHostAlloc(Address* address, size_t size, unsigned flags) {
  constexpr unsigned portable_mapped_or_write_combined = 7;
  return in_context([&] {
    require(!(flags & ~portable_mapped_or_write_combined));
    *address = allocate(size, Memory::pinned).base;
  });
}

API cuMemAllocHost_v2(Address* address, size_t size) { return cuMemHostAlloc(address, size, 0); }

API cuMemHostGetDevicePointer_v2(Address* on_device, Address on_host, unsigned flags) {
  return in_context([&] {
    const Allocation* memory = allocation_at(on_host);
    require(!flags && memory && memory->kind == Memory::pinned);
    *on_device = on_host;
  });
}

API cuMemFree_v2(Address address) { return in_context([&] { release(address, false); }); }
API cuMemFreeHost(Address address) { return in_context([&] { release(address, true); }); }

API cuStreamAttachMemAsync(Handle handle, Address address, size_t size, unsigned attachment) {
  return in_context([&] {
    const auto stream = stream_of(handle);
    Allocation& memory = managed_at(address);
    require(address == memory.base && (size == 0 || size == memory.size));
    require(attachment == ATTACH_GLOBAL || attachment == ATTACH_HOST ||
            (attachment == ATTACH_SINGLE && stream != stream_of(nullptr)));
    Task task;
    task.run = [&memory, stream, attachment](double) {
      memory.attachment = attachment;
      memory.owner = attachment == ATTACH_SINGLE ? stream : nullptr;
      constexpr double cache_maintenance_ns_per_byte = 0.25;
      return memory.size * cache_maintenance_ns_per_byte;
    };
    task.on_confirmed = [&memory] { --memory.unconfirmed_attaches; };
    ++memory.unconfirmed_attaches;
    submit(stream, task);
  });
}

API cuMemPrefetchAsync(Address address, size_t size, int device, Handle stream) {
  return in_context([&] {
    constexpr int cpu = -1;
    require((device == 0 || device == cpu) && board().concurrent_managed_access, INVALID_DEVICE);
    const Allocation& memory = managed_at(address);
    require(size > 0 && size <= memory.base + memory.size - address);
    submit(stream_of(stream), {});
  });
}

}  // namespace vgpu
