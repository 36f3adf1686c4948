SRC_DIRS += $(TOP)/loopApp/devices/gpio

rtloop_SRCS += GpioChip.cpp GpioLines.cpp
NODES += GpioIo
