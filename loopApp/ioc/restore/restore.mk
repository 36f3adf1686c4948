SRC_DIRS += $(TOP)/loopApp/ioc/restore

rtloop_SRCS += EarlyRestore.cpp
rtloop_DBD += rtloopRestore.dbd
