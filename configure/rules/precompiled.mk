# Parsing the standard library is a third of the work. A compiler cache would only be hindered.
ifeq ($(CMPLR_CLASS)$(findstring ccache,$(CCC)),gcc)
ifneq ($(word 8,$(filter %.cpp,$(SRC_FILES))),)

PRECOMPILED = algorithm array atomic cerrno charconv cmath cstdint cstdio cstdlib cstring deque functional map memory
PRECOMPILED += mutex optional set stdexcept string string_view thread utility vector
PRECOMPILED_FOR = $(sort $(patsubst %.cpp,%$(OBJ),$(filter %.cpp,$(SRC_FILES))))
CLEANS += precompiled.hpp precompiled.hpp.gch

$(PRECOMPILED_FOR): | precompiled.hpp.gch
$(PRECOMPILED_FOR): private CODE_CXXFLAGS += -include precompiled.hpp

# The compiler reads the plain header instead, for a source whose flags differ too much.
precompiled.hpp.gch: compile-settings
	@printf '#include <%s>\n' $(PRECOMPILED) > precompiled.hpp
	$(COMPILE.cpp) $(if $(strip $(LIBRARY)),$(SHRLIB_CFLAGS)) -x c++-header -o $@ precompiled.hpp

endif
endif
