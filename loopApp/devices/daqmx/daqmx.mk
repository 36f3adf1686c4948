SRC_DIRS += $(TOP)/loopApp/devices/daqmx

NODES += DaqmxIo
rtloop_SRCS += DaqmxApi.cpp DaqmxDevice.cpp DaqmxOutputs.cpp
