SRC_DIRS += $(TOP)/loopApp/extras/tracefs

rtloop_SRCS += $(notdir $(wildcard $(TOP)/loopApp/extras/tracefs/*.cpp))
