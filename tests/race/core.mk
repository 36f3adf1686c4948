# `make check-races CORE=1`: the threaded unit tests of the parts that need no EPICS, under ThreadSanitizer.
# It builds them as tests/cross does, in that folder, and so takes a fraction of the whole module's time.

TARGET = races
override CXX = $(or $(RACES_CXX),g++) -fsanitize=thread -g1 -Wno-tsan
include cross.mk

THREADED = parameterStressTest rtTest nrmPartsTest

.PHONY: races
races: $(THREADED:%=$(O)/%)
	cd O.cross && for test in $(THREADED); do \
	    races/$$test > races/$$test.tap 2>&1 || { grep -v '^ok' races/$$test.tap; exit 1; }; echo "$$test: no race"; done
	RTLOOP_RACE_ON_PURPOSE=1 $(O)/parameterStressTest 2>&1 | grep 'ThreadSanitizer: data race' >/dev/null || \
	    { echo "a race made on purpose did not show"; false; }
