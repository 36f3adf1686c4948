TOP = ..
include $(TOP)/configure/CONFIG

include $(TOP)/configure/rules/versions.mk

TARGETS = $(CONFIG_TARGETS)

# From these, an IOC's build checks that it has the same Base and asyn as the module.
ifeq ($(INSTALLS_IN_PLACE),)
  CONFIGS += $(notdir $(wildcard $(TOP)/configure/RELEASE*))
endif

include $(TOP)/configure/RULES
