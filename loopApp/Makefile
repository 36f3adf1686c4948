TOP = ..
include $(TOP)/configure/CONFIG

LIBRARY_IOC += rtloop
DBDCAT += rtloop.dbd
loopIoc_DBD += base.dbd

# Each folder's fragment adds its sources, and may add to these:
#   NODES    node types: each is a class, in a source file of the same name
#   rtloop_DBD  pieces of rtloop.dbd
include $(sort $(wildcard $(TOP)/loopApp/*/*.mk $(TOP)/loopApp/*/*/*.mk $(TOP)/nrmApp/*/*.mk $(TOP)/samplerApp/*/*.mk))

SRC_DIRS += $(API_DIRS)
INC += $(foreach api,$(API_DIRS),$(shell cd $(api) && find rtloop -name "*.h"))
rtloop_SRCS += $(addsuffix .cpp,$(NODES)) builtinNodes.cpp
rtloop_LIBS += mcoreutils $(EPICS_BASE_IOC_LIBS)
CLEANS += builtinNodes.cpp selection

include $(TOP)/configure/RULES

ifdef T_A

# Changes only when a switch in RELEASE.local or CONFIG_SITE.local changes what is built.
SELECTION = $(NODES) $(rtloop_DBD) $(loopIoc_DBD) $(ASYN) $(abspath $(INSTALL_LOCATION))
ifneq ($(strip $(SELECTION)),$(shell cat selection 2>/dev/null))
  $(shell echo '$(strip $(SELECTION))' > selection)
endif
$(COMMON_DIR)/rtloop.dbd $(COMMON_DIR)/loopIoc.dbd RecordLoader$(OBJ): selection

# A node type registers itself, but a static link would drop an object that nothing refers to.
builtinNodes.cpp: selection
	@{ printf 'extern "C" const bool rtloopNodeType%s;\n' $(NODES); \
	   echo 'extern "C" { const bool* rtloopBuiltinNodes[] = {'; \
	   printf '&rtloopNodeType%s,\n' $(NODES); echo 'nullptr}; }'; } > $@

endif
