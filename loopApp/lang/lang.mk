SRC_DIRS += $(TOP)/loopApp/lang

NODES += CalcBlock
