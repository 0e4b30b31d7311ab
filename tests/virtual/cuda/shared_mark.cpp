// Compiled twice, to mark both ends of the kernels' static variables: their shared memory.
namespace vgpu {
alignas(64) char MARK[64];
}
