SRC_DIRS += $(TOP)/loopApp/core/table

rtloop_SRCS += Table.cpp TextFile.cpp
