# The stand-in CUPTI, once with each API and under each board's soname, and a stand-in NVTX tool.
CUPTI_OBJ = $(OUT)/obj/cupti
CUPTI_EVENT = $(OUT)/cupti-event/libcupti.so.10.2 $(OUT)/cupti-event/libcupti.so.11.4
CUPTI_RANGE = $(OUT)/cupti-range/libcupti.so.12 $(OUT)/cupti-range/libcupti.so.13
NVTX_TOOL = $(OUT)/libnvtx-tool.so

all: $(CUPTI_EVENT) $(CUPTI_RANGE) $(NVTX_TOOL)

$(CUPTI_EVENT): $(CUPTI_OBJ)/common.o $(CUPTI_OBJ)/events.o
$(CUPTI_RANGE): $(CUPTI_OBJ)/common.o $(CUPTI_OBJ)/metrics.o $(CUPTI_OBJ)/ranges.o
$(NVTX_TOOL): $(CUPTI_OBJ)/nvtx_tool.o
$(CUPTI_EVENT) $(CUPTI_RANGE) $(NVTX_TOOL): $(MACHINE)
	@mkdir -p $(@D)
	$(CXX) $(SHARED) $(LDFLAGS) -Wl,-soname,$(@F) -o $@.new $(filter %.o,$^) $(MACHINE) -ldl
	mv $@.new $@

$(CUPTI_OBJ)/%.o: cupti/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -fvisibility=hidden -c -o $@ $<

-include $(wildcard $(CUPTI_OBJ)/*.d)
