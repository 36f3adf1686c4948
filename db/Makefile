TOP = ..
include $(TOP)/configure/CONFIG

# This folder is also where an in-place build would install them.
ifeq ($(INSTALLS_IN_PLACE),)
  DB += $(filter-out O.% %~,$(notdir $(wildcard $(TOP)/db/*.*)))
endif

include $(TOP)/configure/RULES
