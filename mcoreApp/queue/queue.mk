SRC_DIRS += $(MCOREAPP)/queue

mcoreutils_SRCS += mcoreQueue.cpp mcoreQueueDevice.cpp
