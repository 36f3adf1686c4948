SRC_DIRS += $(TOP)/loopApp/core/options

rtloop_SRCS += Links.cpp Names.cpp Numbers.cpp Options.cpp Spec.cpp
