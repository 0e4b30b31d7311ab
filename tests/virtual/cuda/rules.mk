# The stand-in libcuda, as CUDA 10.2 and as a newer one, and a program that checks it.
CUDA_OBJ = $(OUT)/obj/cuda
CUDA_FLAGS = $(CXXFLAGS) -Icuda -fvisibility=hidden -fno-strict-aliasing -fcf-protection=none
KERNEL_DIR ?= ../../kernels

# The compiler calls sm/callouts.cpp at each basic block and each access, so kernels need no hooks.
# Without SRA a 16-byte access stays one access, and its alignment can be checked.
KERNEL_FLAGS = -O2 -fno-tree-sra -ffp-contract=off -fno-stack-protector -fno-threadsafe-statics \
  -Wno-unknown-pragmas -Wno-unused-function -Wno-maybe-uninitialized \
  -fsanitize-coverage=trace-pc -fsanitize=kernel-address \
  --param asan-instrumentation-with-call-threshold=0 --param asan-stack=0 --param asan-globals=0

CUDA_NEWER = $(CUDA_OBJ)/driver/since_11.o
CUDA_SOURCES = $(filter-out %/since_11.cpp,$(wildcard cuda/driver/*.cpp cuda/sm/*.cpp cuda/interpreter/*.cpp))
CUDA_KERNELS = $(patsubst $(KERNEL_DIR)/%.cu,$(CUDA_OBJ)/kernels/%.o,$(wildcard $(KERNEL_DIR)/*.cu)) \
  $(CUDA_OBJ)/check/kernels.o
# The order matters: shared memory is whatever the kernels put between the two marks.
CUDA_OBJECTS = $(patsubst cuda/%.cpp,$(CUDA_OBJ)/%.o,$(CUDA_SOURCES)) \
  $(CUDA_OBJ)/shared_begin.o $(CUDA_KERNELS) $(CUDA_OBJ)/shared_end.o
CUDA_CHECKS = $(patsubst cuda/%.cpp,$(CUDA_OBJ)/%.o,$(wildcard cuda/check/*.cpp))
CUDA_OLD = $(OUT)/cuda-10.2/libcuda.so.1
CUDA_NEW = $(OUT)/cuda-new/libcuda.so.1

all: $(CUDA_OLD) $(CUDA_NEW) $(OUT)/cuda-check

$(CUDA_NEW): $(CUDA_NEWER)
$(CUDA_OLD) $(CUDA_NEW): $(CUDA_OBJECTS) $(MACHINE) cuda/exports.map
	@mkdir -p $(@D)
	$(CXX) $(SHARED) $(LDFLAGS) -Wl,-soname,libcuda.so.1 -Wl,-Bsymbolic -Wl,-z,nodelete \
	  -Wl,--version-script=cuda/exports.map -o $@.new $(filter %.o %.so,$^)
	mv $@.new $@

$(OUT)/cuda-check: $(CUDA_CHECKS) | $(CUDA_OLD)
	$(CXX) -pthread -static-libstdc++ -static-libgcc $(LDFLAGS) -Wl,-rpath-link,$(OUT) -o $@.new $^ $(CUDA_OLD) -ldl
	mv $@.new $@

$(CUDA_OBJ)/%.o: cuda/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CUDA_FLAGS) $(if $(findstring /sm/,$<),-O2) -c -o $@ $<

$(CUDA_OBJ)/shared_begin.o $(CUDA_OBJ)/shared_end.o: $(CUDA_OBJ)/%.o: cuda/shared_mark.cpp
	@mkdir -p $(@D)
	$(CXX) $(CUDA_FLAGS) -DMARK=$* -c -o $@ $<

# GCC spells `#pragma unroll` its own way. Left rolled, small arrays stay in memory and are slow to check.
define compile_kernel
@mkdir -p $(@D)
$(CXX) $(CUDA_FLAGS) -MT $@ -MF $(@:.o=.d) -DSOURCE='"$(abspath $<)"' -E -o $@.ii cuda/kernel_unit.cpp
sed -i 's/^#pragma unroll$$/#pragma GCC unroll 16/' $@.ii
$(CXX) $(CUDA_FLAGS) $(KERNEL_FLAGS) -c -o $@ $@.ii
endef

$(CUDA_OBJ)/kernels/%.o: $(KERNEL_DIR)/%.cu
	$(compile_kernel)

$(CUDA_OBJ)/check/kernels.o: cuda/check/kernels.cu
	$(compile_kernel)

-include $(CUDA_OBJECTS:.o=.d) $(CUDA_NEWER:.o=.d) $(CUDA_CHECKS:.o=.d)
