SRC_DIRS += $(TOP)/loopApp/ioc/probe

rtloop_SRCS += ProbeCommands.cpp SelfTest.cpp
rtloop_DBD += rtloopProbe.dbd
