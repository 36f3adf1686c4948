SRC_DIRS += $(TOP)/loopApp/devices/board

rtloop_SRCS += Board.cpp VendorLibrary.cpp
