# The goals that work on a fresh machine. Each sets up the environments that it needs, then builds.

RTLOOP_ENV_DIR ?= $(CURDIR)/.env
export RTLOOP_ENV_DIR
JOBS ?= $(shell nproc)
CREATE_ENV = configure/env/create.sh

LOCAL_BASE = $(RTLOOP_ENV_DIR)/build/epics
# A Base that only RELEASE.conda names is ours to keep up to date, even after the checkout has moved.
SITE_BASE := $(if $(HAVE_BASE),$(filter-out $(word 3,$(shell tail -n 1 configure/RELEASE.conda 2>/dev/null)),$(EPICS_BASE)))
BASE = $(or $(SITE_BASE),$(LOCAL_BASE))
BUILD_PATH = $(if $(SITE_BASE),,$(RTLOOP_ENV_DIR)/build/bin:)$(PATH)
HOST_ARCH = $(or $(EPICS_HOST_ARCH),$(shell PATH="$(BUILD_PATH)" perl $(BASE)/lib/perl/EpicsHostArch.pl))
# Debugging information beyond line numbers would make the first build much longer.
QUICK_BUILD = $(if $(SITE_BASE),,OPT_CXXFLAGS_YES="-O3 -g1" OPT_CXXFLAGS_NO=-g1)
EPICS_MAKE = PATH="$(BUILD_PATH)" EPICS_HOST_ARCH=$(HOST_ARCH) $(MAKE) --no-print-directory $(QUICK_BUILD)
TEST_ENV = RTLOOP_BASE=$(BASE) RTLOOP_ASYN=$(ASYN) EPICS_HOST_ARCH=$(HOST_ARCH) \
    PYTHONPATH=$(CURDIR)/tools:$(CURDIR)/tests PATH="$(RTLOOP_ENV_DIR)/python/bin:$(BUILD_PATH)"
PYTHON = $(TEST_ENV) python
LINT_BIN = $(RTLOOP_ENV_DIR)/lint/bin

.PHONY: all python-env lint-env $(WORKFLOW_GOALS)
.NOTPARALLEL:

all: built

setup:
ifeq ($(SITE_BASE),)
	@$(CREATE_ENV) build
	@line='EPICS_BASE = $(LOCAL_BASE)'; grep -qsxF "$$line" configure/RELEASE.conda || echo "$$line" > configure/RELEASE.conda
endif

python-env lint-env:
	@$(CREATE_ENV) $(@:-env=)

built: setup
	@echo "Building rtloop against $(BASE). The first build takes a few minutes."
	@$(EPICS_MAKE) -s -j$(JOBS) $(BUILD_GOALS)

demo: BUILD_GOALS = iocBoot
demo: built
	@iocBoot/iocLoop/demo.sh $(HOST_ARCH) $(BASE)

check: check-unit check-ioc

check-unit: built
	@$(EPICS_MAKE) -s runtests

check-ioc: built python-env
	@$(PYTHON) -m pytest $(or $(TESTS),tests)

check-guest: built python-env
	@$(PYTHON) -m guest.run $(TESTS)

bench: built python-env
	@$(PYTHON) -m bench.run $(BENCH)

soak: built python-env
	@$(PYTHON) -m soak.run $(SOAK)

fuzz: built python-env
	@$(TEST_ENV) tests/fuzz/run.sh $(FUZZ)

reference: built python-env
	@$(PYTHON) -m harness.reference

lint format: built python-env lint-env
	@$(PYTHON) -m harness.lint $(LINT_BIN) $(if $(filter format,$@),--fix) $(FILES)

# Without a Base, nothing was built that the EPICS rules could remove.
.PHONY: clean realclean uninstall distclean
clean realclean uninstall:
	@echo "No Base is configured, so there is nothing to $@."
distclean:
	rm -rf .env
