SRC_DIRS += $(TOP)/nrmApp/station

NRM_PARTS = NrmCrc NrmWire NrmMemory NrmSender NrmAddress NrmSettings NrmShots NrmProtocol NrmMaster NrmSlave
NRM_PARTS += NrmLink NrmPacer NrmStation
rtloop_SRCS += $(NRM_PARTS:%=%.cpp)

# The same objects again, with the C API and without Base, for programs that are not IOCs.
LIBRARY_IOC += rtloopNrm
rtloopNrm_SRCS += $(NRM_PARTS:%=%.cpp) NrmApi.cpp
rtloopNrm_SRCS += Names.cpp Numbers.cpp Options.cpp Spec.cpp FixedText.cpp Histogram.cpp
