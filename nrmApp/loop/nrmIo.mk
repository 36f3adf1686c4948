SRC_DIRS += $(TOP)/nrmApp/loop

NODES += NrmIo
