# Stops the build at its start if Base or asyn is too old. docs/how-to/install.md names these versions too.

# The first with alarm messages (recGblSetSevrMsg) and UTAG
OLDEST_BASE = 7.0.6
# The first with device support for lsi and lso
OLDEST_ASYN = 4.39

# Usage: $(call isOlder,VERSION,OTHER)
isOlder = $(filter-out $(2),$(firstword $(shell printf '%s\n' $(1) $(2) | sort -V)))

# A tree can still be cleaned when its asyn has been.
ifeq ($(filter %clean uninstall,$(MAKECMDGOALS)),)
  FOUND_BASE = $(EPICS_VERSION).$(EPICS_REVISION).$(EPICS_MODIFICATION)
  ifneq ($(call isOlder,$(FOUND_BASE),$(OLDEST_BASE)),)
    $(error Base at "$(EPICS_BASE)" is $(FOUND_BASE), and rtloop needs $(OLDEST_BASE) or later. \
        Change EPICS_BASE in configure/RELEASE.local)
  endif

  ifneq ($(ASYN),)
    FOUND_ASYN := $(shell awk '$$2 == "ASYN_VERSION" { version = $$3 } $$2 == "ASYN_REVISION" { print version "." $$3 }' \
        $(ASYN)/include/asynDriver.h 2>/dev/null)
    ifeq ($(FOUND_ASYN),)
      $(error No built asyn at "$(ASYN)". Build it, or correct or remove ASYN in configure/RELEASE.local)
    else ifneq ($(call isOlder,$(FOUND_ASYN),$(OLDEST_ASYN)),)
      $(error asyn at "$(ASYN)" is R$(subst .,-,$(FOUND_ASYN)), and rtloop needs R$(subst .,-,$(OLDEST_ASYN)) or later. \
          Change or remove ASYN in configure/RELEASE.local)
    endif
  endif
endif
