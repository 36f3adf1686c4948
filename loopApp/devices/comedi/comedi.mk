# Where comedilib.h is. Only the header is needed here, since the library is loaded at run time.
COMEDI_INCLUDE ?= /usr/include
ifeq ($(wildcard $(COMEDI_INCLUDE)/comedilib.h),)
  $(error WITH_COMEDI is YES, but $(COMEDI_INCLUDE) has no comedilib.h. Install libcomedi-dev, or set COMEDI_INCLUDE in configure/CONFIG_SITE.local)
endif

# Searched last, so that a compiler with a sysroot of its own takes nothing else from the host.
$(foreach source,$(call sourcesOf,$(TOP)/loopApp/devices/comedi),$(eval \
    $(basename $(source))_CPPFLAGS += -idirafter $(COMEDI_INCLUDE)))
