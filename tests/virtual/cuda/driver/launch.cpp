// cuLaunchKernel: checks the shape, queues the kernel, and later hands it to the virtual SM.
#include <cstring>

#include "faults.h"
#include "machine.h"
#include "memory.h"

namespace vgpu {
namespace {

constexpr double launch_ns = 1000;

struct Request {
  std::shared_ptr<Kernel> kernel;
  std::shared_ptr<Stream> stream;
  unsigned grid, block, shared_bytes;
  std::string arguments;
  ptx::Shape grid_shape, block_shape;
};

// The SMs count cycles between launches too. They start past 32 bits, as after seconds of uptime.
Count cycle_at(double now_ns, double hz) {
  static Count cycle = Count{1} << 32;
  static double last_ns = 0;
  cycle += (now_ns - last_ns) * hz / 1e9;
  last_ns = now_ns;
  return cycle;
}

Region region_at(Address address, const Stream& stream) {
  Allocation* const memory = allocation_at(address);
  if (!memory) return {};
  if (!memory->usable_from(stream)) return explain("this memory is attached to the host or another stream"), Region{};
  memory->set_open(true);
  return {memory->base, memory->size};
}

// From the `out` argument to the end of its allocation.
Region answer_region(const Request& request) {
  if (request.kernel->answer == Scalar::none) return {};
  Address out;
  std::memcpy(&out, request.arguments.data() + request.kernel->out_offset, sizeof out);
  const Allocation* const memory = allocation_at(out);
  return memory ? Region{out, memory->base + memory->size - out} : Region{};
}

Launch describe(const Request& request, double start_ns) {
  Launch launch;
  launch.thread = request.kernel->thread;
  launch.grid = request.grid;
  launch.block = request.block;
  launch.sms = board().sms;
  launch.blocks_per_sm = request.kernel->blocks_per_sm(request.block, request.shared_bytes);
  launch.l1_bytes = board().l1_bytes;
  launch.l2_bytes = board().l2_bytes;
  launch.gpu_hz = sm_hz();
  launch.emc_hz = machine_emc_hz();
  launch.first_cycle = cycle_at(start_ns, launch.gpu_hz);
  launch.max_cycles = board().watchdog_s * launch.gpu_hz;
  launch.out = answer_region(request);
  launch.region_at = [&request](Address address) { return region_at(address, *request.stream); };
  return launch;
}

double execute(const Request& request, double start_ns) {
  const LaunchFaults faults(*request.kernel);
  if (faults.stop_launch()) return 0;
  Launch launch = describe(request, start_ns);
  Allocation* const failing = read_cell_faults() ? allocation_at(launch.out.base) : nullptr;
  const auto tell_cells = [failing](void (Cells::*event)(uint64_t*, size_t)) {
    if (!failing) return;
    failing->set_open(true);
    (failing->cells.*event)(reinterpret_cast<uint64_t*>(failing->base), failing->size / sizeof(uint64_t));
  };
  if (failing) launch.after_block = [&] { tell_cells(&Cells::after_block); };
  tell_cells(&Cells::before_launch);
  request.arguments.copy(arguments, sizeof arguments);
  if (const auto& program = request.kernel->program) {
    ptx::begin_launch(*program, request.grid_shape, request.block_shape, request.shared_bytes);
  }
  const Outcome outcome = run(launch);
  if (outcome.error) {
    explain(request.kernel->name + ": " + outcome.why);
    sticky_error = outcome.error;
    return 0;
  }
  tell_cells(&Cells::after_launch);
  faults.corrupt(outcome.answer);
  totals.warps += uint64_t{request.grid} * ((request.block + warp_size - 1) / warp_size);
  totals.instructions += outcome.work.steps;
  totals.cycles += outcome.cycles;
  totals.dram_bytes += outcome.dram_bytes;
  const double took_ns = launch_ns + outcome.cycles * 1e9 / launch.gpu_hz;
  cycle_at(start_ns + took_ns, launch.gpu_hz);
  return took_ns;
}

std::string arguments_of(const Kernel& kernel, void** parameters) {
  std::string packed(kernel.argument_bytes, '\0');
  for (size_t i = 0; i < kernel.parameter_bytes.size(); ++i) {
    require(parameters && parameters[i]);
    std::memcpy(&packed[kernel.program ? kernel.program->parameter_offsets[i] : 0], parameters[i], kernel.parameter_bytes[i]);
  }
  return packed;
}

}  // namespace

API cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, Handle stream, void** parameters, void** extra) {
  return in_context([&] {
    const auto kernel = kernel_of(function);
    require(grid_x <= INT32_MAX && grid_y <= 65535 && grid_z <= 65535 && block_x <= max_block && block_y <= max_block && block_z <= 64);
    const uint64_t grid = uint64_t{grid_x} * grid_y * grid_z;
    const unsigned block = block_x * block_y * block_z;
    require(grid && grid <= INT32_MAX && block && block <= max_block && !extra);
    require(kernel->program || (grid == grid_x && block == block_x), NOT_SUPPORTED, "jetbench's own kernels have one dimension");
    require(block <= kernel->max_threads, INVALID_VALUE, kernel->name + ": the block is above its launch bound");
    require(size_t{kernel->shared_bytes} + shared_bytes <= 49152);
    const Request request{kernel, stream_of(stream), unsigned(grid), block, shared_bytes,
                          arguments_of(*kernel, parameters), {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}};
    Task task;
    task.engine = Engine::compute;
    task.run = [request](double start_ns) {
      const double wait_ns = time_slice_ns();
      return wait_ns + execute(request, start_ns + wait_ns);
    };
    maybe_be_late();
    submit(request.stream, std::move(task));
  });
}

}  // namespace vgpu
