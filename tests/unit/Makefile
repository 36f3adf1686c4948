TOP = ../..
include $(TOP)/configure/CONFIG

# Each folder's fragment adds to UNIT_TESTS: programs built from one source file of the same name.
UNIT = $(TOP)/tests/unit
SRC_DIRS += $(wildcard $(UNIT)/*/)
include $(sort $(wildcard $(UNIT)/*/*.mk))

TESTPROD_HOST += $(UNIT_TESTS)
$(foreach test,$(UNIT_TESTS),$(eval $(test)_SRCS += $(test).cpp))
PROD_LIBS += rtloop mcoreutils $(EPICS_BASE_IOC_LIBS)
# No dbd file refers to the libraries that hold only node types.
PROD_LDFLAGS += -Wl,--no-as-needed
# The libraries under test are optimised; their tests need not be, and build three times faster.
HOST_OPT = NO

TESTSCRIPTS_HOST += $(UNIT_TESTS:%=%.t)

include $(TOP)/configure/RULES
