TOP = ..
include $(TOP)/configure/CONFIG

BLOCKS = CubicBlock.cpp PeakBlock.cpp deadband.c

USR_CXXFLAGS += -std=c++17
# Resolve every symbol at load, so that the loop thread never enters the dynamic linker
USR_LDFLAGS += -Wl,-z,now

# Either: a library that any IOC with rtloop can dlload.
LOADABLE_LIBRARY_IOC += userBlocks
userBlocks_SRCS += $(BLOCKS)
userBlocks_LIBS += rtloop mcoreutils $(EPICS_BASE_IOC_LIBS)

# Or: an IOC with the blocks linked in. They are its own sources, since nothing refers to a block, and the linker
# would leave a library of them out.
PROD_IOC += userIoc
DBD += userIoc.dbd
userIoc_DBD += base.dbd rtloop.dbd
userIoc_SRCS += $(BLOCKS) userIocMain.cpp userIoc_registerRecordDeviceDriver.cpp
userIoc_LIBS += rtloop mcoreutils $(EPICS_BASE_IOC_LIBS)

include $(TOP)/configure/RULES
