SRC_DIRS += $(LOOPAPP)/rt

HEADERS += $(addprefix rt/,$(notdir $(wildcard $(LOOPAPP)/rt/*.h)))
rtloop_SRCS += FixedText.cpp Histogram.cpp
