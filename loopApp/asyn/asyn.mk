ifdef ASYN
  SRC_DIRS += $(TOP)/loopApp/asyn

  LIBRARY_IOC += rtloopAsyn
  DBD += rtloopAsyn.dbd
  rtloopAsyn_SRCS += AsynBinding.cpp
  rtloopAsyn_LIBS += rtloop mcoreutils asyn $(EPICS_BASE_IOC_LIBS)

  loopIoc_DBD += asyn.dbd rtloopAsyn.dbd
  loopIoc_LIBS += rtloopAsyn asyn
endif
