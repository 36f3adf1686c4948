SRC_DIRS += $(MCOREAPP)/policy

mcoreutils_SRCS += mcoreCpuSet.cpp mcorePlacement.cpp mcoreHost.cpp mcoreMemory.cpp
