SRC_DIRS += $(TOP)/loopApp/core/run

rtloop_SRCS += $(notdir $(wildcard $(TOP)/loopApp/core/run/*.cpp))

# For a few channels, the set-up of a vectorised loop costs more than the loop.
Runner_CXXFLAGS += -O2
