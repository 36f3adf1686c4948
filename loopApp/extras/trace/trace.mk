SRC_DIRS += $(TOP)/loopApp/extras/trace

rtloop_SRCS += $(notdir $(wildcard $(TOP)/loopApp/extras/trace/*.cpp))
rtloop_DBD += rtloopTrace.dbd
