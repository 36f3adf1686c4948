SRC_DIRS += $(TOP)/loopApp/ioc/records

NODES += RecordsBlock
rtloop_SRCS += Chain.cpp ChainReach.cpp ChainDevice.cpp
rtloop_DBD += rtloopChain.dbd
