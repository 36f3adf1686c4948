SRC_DIRS += $(TOP)/loopApp/ioc/host

rtloop_SRCS += $(notdir $(wildcard $(TOP)/loopApp/ioc/host/*.cpp))
