SRC_DIRS += $(MCOREAPP)/queue

INC += mcoreQueue.h mcoreQueueNames.h
mcoreutils_SRCS += mcoreQueue.cpp mcoreQueueDevice.cpp
