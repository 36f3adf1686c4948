# In a sanitized build, a library's C++ sources are compiled a folder at a time, which takes less than half as long.
ifneq ($(SANITIZE),)

# Sources with flags of their own stay apart, as do generated ones.
sharesFlags = $(if $(filter-out -O%,$(foreach kind,CPPFLAGS CXXFLAGS INCLUDES,$($(basename $(1))_$(kind)))),,$(1))
sourcesIn = $(wildcard $(addprefix $(2)/,$(foreach source,$(filter %.cpp,$($(1)_SRCS)),$(call sharesFlags,$(source)))))

# Usage: $(call together,LIBRARY,NAME,SOURCES)
define together
ifneq ($(word 2,$(3)),)
$(1)_SRCS := $$(filter-out $(notdir $(3)),$$($(1)_SRCS))
$(1)_OBJS += $(2)
TOGETHER += $(2)$(OBJ)
$(2)_TOGETHER = $(3)
endif
endef

$(foreach library,$(LIBRARY_IOC),$(foreach folder,$(sort $(SRC_DIRS)),$(eval \
    $(call together,$(library),$(library)$(subst /,-,$(folder:$(TOP)%=%)),$(call sourcesIn,$(library),$(folder))))))

# Before any other rule, as in Base's own rules
all:

.SECONDEXPANSION:
$(TOGETHER): %$(OBJ): $$($$*_TOGETHER) compile-settings
	$(TOP)/configure/rules/together.sh $@ "$($*_TOGETHER)" $(COMPILE.cpp) $(SHRLIB_CFLAGS)

-include $(TOGETHER:$(OBJ)=$(DEP))

endif
