SRC_DIRS += $(TOP)/loopApp/core/pv

rtloop_SRCS += MeasurePvs.cpp PvTable.cpp
