SRC_DIRS += $(LOOPAPP)/ioc

HEADERS += $(addprefix ioc/,Command.h Event.h Port.h RecordLoader.h Thread.h)
rtloop_SRCS += $(filter-out loopIocMain.cpp,$(notdir $(wildcard $(LOOPAPP)/ioc/*.cpp)))
rtloop_DBD += rtloopCore.dbd
RecordLoader_CPPFLAGS += -DRTLOOP_INSTALL_DIR='"$(FINAL_LOCATION)"'

PROD_IOC += loopIoc
DBD += loopIoc.dbd
loopIoc_DBD += dlload.dbd $(rtloop_DBD) $(notdir $(wildcard $(INSTALL_DBD)/mcoreutils.dbd))
loopIoc_SRCS += loopIocMain.cpp loopIoc_registerRecordDeviceDriver.cpp
loopIoc_LIBS += rtloop mcoreutils

ifdef EPICS_QSRV_MAJOR_VERSION
  loopIoc_DBD += PVAServerRegister.dbd qsrv.dbd
  loopIoc_LIBS += qsrv $(EPICS_BASE_PVA_CORE_LIBS)
endif

loopIoc_LIBS += $(EPICS_BASE_IOC_LIBS)
