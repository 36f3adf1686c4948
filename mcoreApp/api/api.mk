SRC_DIRS += $(MCOREAPP)/api

INC += mcoreutils.h mcoreQueue.h
DBD += mcoreutils.dbd
mcoreutils_SRCS += mcoreutils.cpp mcoreCommands.cpp mcoreText.cpp
