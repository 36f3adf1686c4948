# The goals that work on a fresh machine. Each sets up the environments that it needs, then builds.

RTLOOP_ENV_DIR ?= $(CURDIR)/.env
export RTLOOP_ENV_DIR
JOBS ?= $(shell nproc)
# A test of an IOC mostly waits, so more can run than there are CPUs.
WORKERS ?= $(shell echo $$(($(JOBS) < 4 ? 3 * $(JOBS) : 12)))
CREATE_ENV = configure/env/create.sh

LOCAL_BASE = $(RTLOOP_ENV_DIR)/build/epics
# A Base that only RELEASE.conda names is ours to keep up to date, even after the checkout has moved.
SITE_BASE := $(if $(HAVE_BASE),$(filter-out $(word 3,$(shell tail -n 1 configure/RELEASE.conda 2>/dev/null)),$(EPICS_BASE)))
BASE = $(or $(SITE_BASE),$(LOCAL_BASE))
BUILD_PATH = $(if $(SITE_BASE),,$(RTLOOP_ENV_DIR)/build/bin:)$(PATH)
HOST_ARCH = $(or $(EPICS_HOST_ARCH),$(shell PATH="$(BUILD_PATH)" perl $(BASE)/lib/perl/EpicsHostArch.pl))
# Debugging information beyond line numbers would make the first build much longer.
QUICK_BUILD = $(if $(SITE_BASE),,OPT_CXXFLAGS_YES="-O3 -g1" OPT_CXXFLAGS_NO=-g1)
# The demo and the tests run in the tree, and must never replace what a site has installed.
IN_PLACE = INSTALL_LOCATION=$(CURDIR)
EPICS_MAKE = PATH="$(BUILD_PATH)" EPICS_HOST_ARCH=$(HOST_ARCH) $(MAKE) --no-print-directory $(QUICK_BUILD) $(IN_PLACE)
# No test under ThreadSanitizer uses the extension module. Under the others, it needs a Python that has them too.
BUILT_SANITIZERS = $(shell cat loopApp/O.$(HOST_ARCH)/compile-settings)
HAS_EXTENSION = $(if $(findstring thread,$(BUILT_SANITIZERS)),,YES)
# The tests start Python hundreds of times, and without its cache each would compile the same modules.
PYTHON = PYTHONDONTWRITEBYTECODE= RTLOOP_BASE=$(BASE) RTLOOP_ASYN=$(ASYN) EPICS_HOST_ARCH=$(HOST_ARCH) \
    PYTHONPATH=$(CURDIR)/tools:$(CURDIR)/tests PATH="$(RTLOOP_ENV_DIR)/python/bin:$(BUILD_PATH)" \
    $(if $(and $(BUILT_SANITIZERS),$(HAS_EXTENSION)),$(CURDIR)/tools/native/O.$(HOST_ARCH)/)python
LINT_BIN = $(RTLOOP_ENV_DIR)/lint/bin

# A finding aborts the program, which fails its test. Base frees little at exit, and some tests preload a library.
export ASAN_OPTIONS ?= abort_on_error=1:detect_leaks=0:verify_asan_link_order=0
export UBSAN_OPTIONS ?= abort_on_error=1:print_stacktrace=1
export TSAN_OPTIONS ?= abort_on_error=1:halt_on_error=1:ignore_noninstrumented_modules=1:suppressions=$(CURDIR)/tests/system/race/known.supp

.PHONY: all extension python-env lint-env static-env modelica-env pva-env $(WORKFLOW_GOALS)
.NOTPARALLEL:

all: IN_PLACE =
all: built

setup:
ifeq ($(SITE_BASE),)
	@$(CREATE_ENV) build
	@line='EPICS_BASE = $(LOCAL_BASE)'; grep -qsxF "$$line" configure/RELEASE.conda || echo "$$line" > configure/RELEASE.conda
endif

python-env lint-env static-env modelica-env pva-env:
	@$(CREATE_ENV) $(@:-env=)

built: setup
	@echo "Building rtloop against $(BASE). The first build takes a few minutes."
	@$(EPICS_MAKE) -s -j$(JOBS) $(BUILD_GOALS)

extension: built python-env
	@$(if $(HAS_EXTENSION),$(EPICS_MAKE) -s -j$(JOBS) -C tools/native TEST_PYTHON=$(RTLOOP_ENV_DIR)/python/bin/python)

demo: BUILD_GOALS = iocBoot
demo: built
	@iocBoot/iocLoop/demo.sh $(HOST_ARCH) $(BASE)

COIL = examples/coil
$(COIL)/out/Coil.fmu: $(COIL)/Coil.mo
	@echo "Exporting $< with OpenModelica."
	@mkdir -p $(@D)
	@configure/export-fmu.sh $< $@

demo-coil: BUILD_GOALS = iocBoot
demo-coil: extension $(COIL)/out/Coil.fmu
	@$(PYTHON) $(COIL)/run.py $(COIL)/out/Coil.fmu $(COIL)/out

demo-ring: BUILD_GOALS = iocBoot
demo-ring: extension
	@$(PYTHON) examples/ring/run.py examples/ring/out

check: check-unit check-ioc

check-unit: built
	@$(EPICS_MAKE) -s runtests

check-ioc: extension
ifdef TESTS
	@$(PYTHON) -m pytest $(TESTS)
else
	@OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest tests -m "not alone" -n $(WORKERS) --dist worksteal; \
	    status=$$?; $(PYTHON) -m pytest tests -m alone && exit $$status
endif

check-guest: extension
	@$(PYTHON) -m system.guest.run $(TESTS)

check-cross:
	@$(MAKE) --no-print-directory -s -j$(JOBS) -C tests/system/cross -f cross.mk $(CROSS)

check-install: extension $(if $(wildcard $(BASE)/lib/*/libCom.a),,static-env)
	@$(PYTHON) -m pytest -o python_files='check_*.py' $(or $(TESTS),tests/system/install)

check-fmu: extension modelica-env demo-coil
	@$(PYTHON) -m pytest -o python_files='check_*.py' $(or $(TESTS),tests/system/modelica)

check-pva: extension pva-env
	@$(PYTHON) -m pytest -o python_files='check_*.py' $(or $(TESTS),tests/system/pva)

check-ring: extension
	@OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest -o python_files='check_*.py' $(or $(TESTS),tests/system/ring)

# ThreadSanitizer's own locks spin. Real-time threads that wait for one can take every core from the thread that has it.
NO_REALTIME = prlimit --rtprio=0 $(if $(filter 0,$(shell id -u)),setpriv --bounding-set=-sys_nice --inh-caps=-sys_nice)
check-races: setup
	@$(NO_REALTIME) $(MAKE) --no-print-directory check SANITIZE=thread TESTS="$(or $(TESTS),@tests/system/race/concurrent.txt)"

bench: extension
	@$(PYTHON) -m bench.run $(BENCH)

soak: extension
	@$(PYTHON) -m system.soak.run $(SOAK)

fuzz: setup
	@RTLOOP_BASE=$(BASE) EPICS_HOST_ARCH=$(HOST_ARCH) tests/offline/fuzz/run.sh $(FUZZ)

promises: extension
	@$(PYTHON) -m system.promises.record

reference: extension
	@$(PYTHON) -m support.reference

lint format: extension lint-env
	@$(PYTHON) -m support.lint $(LINT_BIN) $(if $(filter format,$@),--fix) $(FILES)

dist distclean:
	@configure/tree.sh $@

# Without a Base, nothing was built that the EPICS rules could remove.
.PHONY: clean realclean uninstall
clean realclean uninstall:
	@echo "No Base is configured, so there is nothing to $@."
