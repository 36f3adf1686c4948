# The compiler lists an object's headers as it compiles it, which saves Base's extra pass over every source.
HDEPENDS.c = touch $@ && :
HDEPENDS.cpp = touch $@ && :
%$(OBJ): CODE_CPPFLAGS += -MMD -MP
