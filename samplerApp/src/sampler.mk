SRC_DIRS += $(TOP)/samplerApp/src

rtloop_SRCS += $(notdir $(wildcard $(TOP)/samplerApp/src/*.cpp))
rtloop_DBD += rtloopSampler.dbd
