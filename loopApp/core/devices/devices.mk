SRC_DIRS += $(TOP)/loopApp/core/devices

rtloop_SRCS += Exchange.cpp Probes.cpp
NODES += ReceiveIo SendIo SimIo

# For a few channels, the set-up of a vectorised loop costs more than the loop.
SimIo_CXXFLAGS += -O2
