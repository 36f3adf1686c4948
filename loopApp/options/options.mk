SRC_DIRS += $(LOOPAPP)/options

HEADERS += $(addprefix options/,Error.h Links.h Names.h Numbers.h Options.h Spec.h)
rtloop_SRCS += Links.cpp Names.cpp Numbers.cpp Options.cpp Spec.cpp
