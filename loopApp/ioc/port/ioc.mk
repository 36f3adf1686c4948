SRC_DIRS += $(TOP)/loopApp/ioc/port

rtloop_SRCS += $(filter-out loopIocMain.cpp,$(notdir $(wildcard $(TOP)/loopApp/ioc/port/*.cpp)))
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
