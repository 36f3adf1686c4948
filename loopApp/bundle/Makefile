# The library rtloop, which stands for all the others, and loopIoc.
#
#   librtloop.a             holds them all
#   librtloop.so.<version>  loads them all, so a process has one copy of each however its parts were linked
#   librtloop.so            is a linker script that names them all, since a linker looks no further than it is told
TOP = ../..
include $(TOP)/configure/CONFIG

OWN_LAYERS = rtloop
rtloop_MERGES = -Wl,--whole-archive $(rtloop_USES:%=$(INSTALL_LIB)/$(LIB_PREFIX)%$(LIB_SUFFIX)) -Wl,--no-whole-archive
LIB_LDFLAGS += -Wl,--no-as-needed
# The script and the library need different names.
override SHRLIB_VERSION := $(or $(SHRLIB_VERSION),0)

PROD_IOC += loopIoc
DBD += loopIoc.dbd
loopIoc_SRCS += loopIocMain.cpp loopIoc_registerRecordDeviceDriver.cpp
loopIoc_DBD += base.dbd

ifdef ASYN
  loopIoc_DBD += asyn.dbd rtloopAsyn.dbd
  loopIoc_LIBS += rtloopAsyn asyn
endif

loopIoc_DBD += dlload.dbd $(rtloop_USES:%=%.dbd) mcoreutils.dbd
loopIoc_LIBS += rtloop mcoreutils

ifdef EPICS_QSRV_MAJOR_VERSION
  loopIoc_DBD += PVAServerRegister.dbd qsrv.dbd
  loopIoc_LIBS += qsrv $(EPICS_BASE_PVA_CORE_LIBS)
endif

loopIoc_LIBS += $(EPICS_BASE_IOC_LIBS)
CLEANS += rtloop.ld

include $(TOP)/configure/RULES

ifdef T_A

$(call remember,loopIoc-parts,$(loopIoc_DBD) $(ASYN))
$(COMMON_DIR)/loopIoc.dbd loopIoc.dbd$(DEP): loopIoc-parts

ifeq ($(SHARED_LIBRARIES),YES)
$(PRODNAME): rtloop.ld

# It replaces the symbolic link that Base makes. ldconfig knows a script by its first words.
rtloop.ld: $(INSTALL_SHRLIBS)
	@printf '/* GNU ld script */\nINPUT(%s)\n' '$(SHRLIBNAME) $(rtloop_USES:%=-l%)' > $@
	@$(RM) $(INSTALL_SHRLIB)/librtloop.so
	@cp $@ $(INSTALL_SHRLIB)/librtloop.so && chmod $(LIB_PERMISSIONS) $(INSTALL_SHRLIB)/librtloop.so
endif

endif
