SRC_DIRS += $(MCOREAPP)/rules

mcoreutils_SRCS += $(notdir $(wildcard $(MCOREAPP)/rules/*.cpp))
