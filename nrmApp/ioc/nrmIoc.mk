SRC_DIRS += $(TOP)/nrmApp/ioc

rtloop_SRCS += NrmCommands.cpp NrmNetwork.cpp NrmPvs.cpp NrmRecords.cpp
rtloop_DBD += rtloopNrmSupport.dbd
