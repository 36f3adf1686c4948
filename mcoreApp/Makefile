TOP = ..
include $(TOP)/configure/CONFIG

MCOREAPP = $(TOP)/mcoreApp

LIBRARY_IOC += mcoreutils
mcoreutils_LIBS += $(EPICS_BASE_IOC_LIBS)
mcoreutils_LDFLAGS += $(NO_UNDEFINED)
# It needs nothing of the rest of the module.
INSTALL_INCLUDES =

include $(wildcard $(MCOREAPP)/*/*.mk)

include $(TOP)/configure/RULES
