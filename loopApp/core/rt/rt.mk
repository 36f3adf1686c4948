SRC_DIRS += $(TOP)/loopApp/core/rt

rtloop_SRCS += FixedText.cpp Histogram.cpp
