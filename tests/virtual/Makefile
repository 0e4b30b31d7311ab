# Builds the stand-ins into OUT. tests/virtual-board runs this on demand.
OUT ?= ../../target/virtual
CXXFLAGS ?= -O1
override CXXFLAGS += -std=c++17 -fPIC -pthread -Wall -Wextra -Werror -MMD -MP -I.
# A static C++ runtime, kept private, lets the libraries load in a guest that has none.
SHARED = -shared -pthread -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,-z,defs

MACHINE = $(OUT)/libmachine.so
MACHINE_OBJECTS = $(patsubst %.cpp,$(OUT)/obj/%.o,$(wildcard machine/*.cpp))

.PHONY: all
all: $(MACHINE)

# Renamed into place, since a board may be running on the old one.
$(MACHINE): $(MACHINE_OBJECTS)
	$(CXX) $(SHARED) $(LDFLAGS) -Wl,-soname,libmachine.so -o $@.new $^ -ldl
	mv $@.new $@

$(OUT)/obj/machine/%.o: machine/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -fvisibility=hidden -U_FORTIFY_SOURCE -c -o $@ $<

-include $(MACHINE_OBJECTS:.o=.d) $(wildcard cuda/rules.mk cupti/rules.mk)
