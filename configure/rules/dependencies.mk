# The compiler lists an object's headers as it compiles it, which saves Base's extra pass over every source.
# An object whose list starts empty again must be compiled again, or it would miss a change of its headers.
HDEPENDS.c = $(RM) $*$(OBJ) && touch $@ && :
HDEPENDS.cpp = $(HDEPENDS.c)
%$(OBJ): CODE_CPPFLAGS += -MMD -MP
