SRC_DIRS += $(TOP)/loopApp/core/graph

rtloop_SRCS += $(notdir $(wildcard $(TOP)/loopApp/core/graph/*.cpp))

# Calls within the library go straight to their target, which keeps the cycle short.
USR_CXXFLAGS += -fno-semantic-interposition
rtloop_LDFLAGS += -Wl,-Bsymbolic-functions
