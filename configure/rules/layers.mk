# Builds the libraries of configure/LAYERS that a Makefile names in OWN_LAYERS.

OWN_FOLDERS := $(call foldersOf,$(OWN_LAYERS))
SRC_DIRS += $(OWN_FOLDERS)
include $(wildcard $(OWN_FOLDERS:%=%/*.mk))
INC += $(foreach api,$(filter %/api,$(OWN_FOLDERS)),$(shell cd $(api) && find rtloop -name '*.h'))

LIBRARY_IOC += $(OWN_LAYERS)
DBDCAT += $(OWN_LAYERS:%=%.dbd)

# Calls within a library go straight to their target, which keeps the cycle short.
USR_CXXFLAGS += -fno-semantic-interposition
LIB_LDFLAGS += -Wl,-Bsymbolic-functions $(NO_UNDEFINED)

# A library's dbd file also holds the pieces of those below it.
define layer
$(1)_SRCS += $(filter-out $($(1)_LEFT_OUT),$(call sourcesOf,$(call foldersOf,$(1)))) $(1)Linked.c
$(1)_LIBS += $(filter-out $(1),$(call andBelow,$(1))) $(call needsOf,$(1))
$(1)_DBD += $(foreach each,$(call reversed,$(call andBelow,$(1))),$(each)Linked.dbd \
    $(sort $(wildcard $(addsuffix /*.dbd,$(call foldersOf,$(each))))))
endef
$(foreach own,$(OWN_LAYERS),$(eval $(call layer,$(own))))

CLEANS += $(OWN_LAYERS:%=%Linked.c)

ifdef T_A

# Before any other rule, as in Base's own rules
all:

# Usage: $(call confine,OBJECTS,LIBRARY) lets the objects see only what that library may.
define confine
$(1): private SRC_INCLUDES =
$(1): private INSTALL_INCLUDES = $(call includesOf,$(2))
$(1): private RELEASE_INCLUDES = $(if $(strip $(call needsOf,$(2))),$(RELEASE_INCLUDES))
endef
$(foreach own,$(OWN_LAYERS),$(eval $(call confine,$(patsubst %.cpp,%$(OBJ),$(filter %.cpp,$($(own)_SRCS))),$(own))))
# The objects of together.mk
$(foreach own,$(OWN_LAYERS),$(eval $(call confine,$(own)-%$(OBJ),$(own))))

# Base would add its shell's line editor to every library.
$(foreach own,$(OWN_LAYERS),$(if $(strip $(call needsOf,$(own))),,$(eval \
    $(SHRLIB_PREFIX)$(own)$(SHRLIB_SUFFIX): private COMMANDLINE_LIBRARY =)))

# Node types register themselves, so nothing refers to them, and a linker would drop them. Two things prevent that.
# An IOC refers to each library that its dbd file names, through a registrar that does nothing.
$(OWN_LAYERS:%=%Linked.c): %.c:
	@printf 'static void nothing(void) {}\nvoid (*pvar_func_$*)(void) = nothing;\n' > $@

$(patsubst %,$(COMMON_DIR)/%Linked.dbd,$(call andBelow,$(OWN_LAYERS))): $(COMMON_DIR)/%.dbd:
	@echo 'registrar($*)' > $@

# And a static library is a single object, which is taken whole.
$(OWN_LAYERS:%=$(LIB_PREFIX)%$(LIB_SUFFIX)): private ARCMD = \
    $(CCC) $(ARCH_DEP_LDFLAGS) -nostdlib -r -o $*.whole$(OBJ) $(LIBRARY_LD_OBJS) $($*_MERGES) && \
    $(AR) $(ARFLAGS) $@ $*.whole$(OBJ) && $(RM) $*.whole$(OBJ)

endif
