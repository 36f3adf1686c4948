TOP = .

# These goals set up what they need and then call the EPICS build; all others are the EPICS build.
WORKFLOW_GOALS = setup built demo check check-unit check-ioc check-guest check-cross check-install check-races check-fmu
WORKFLOW_GOALS += check-pva check-ring demo-coil demo-ring lint format bench reference promises soak fuzz dist distclean

include $(TOP)/configure/RELEASE
HAVE_BASE = $(filter file,$(origin EPICS_BASE))

ifneq ($(filter $(WORKFLOW_GOALS),$(MAKECMDGOALS))$(if $(HAVE_BASE),,no-base),)
  include $(TOP)/configure/workflow.mk
else
  include $(TOP)/configure/CONFIG

  DIRS = configure mcoreApp loopApp nrmApp samplerApp loopApp/bundle db iocBoot tests
  mcoreApp_DEPEND_DIRS = configure
  loopApp_DEPEND_DIRS = mcoreApp
  nrmApp_DEPEND_DIRS = loopApp
  samplerApp_DEPEND_DIRS = loopApp
  loopApp/bundle_DEPEND_DIRS = nrmApp samplerApp
  db_DEPEND_DIRS = configure
  iocBoot_DEPEND_DIRS = loopApp/bundle
  tests_DEPEND_DIRS = loopApp/bundle

  include $(TOP)/configure/RULES_TOP
endif
