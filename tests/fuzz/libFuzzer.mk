# Builds fuzz targets with clang, in O.fuzz. run.sh calls it.
TOP = ../../..
APP = $(TOP)/loopApp
MCORE = $(addprefix $(TOP)/mcoreApp/,api policy rules)
BASE_LIB = $(RTLOOP_BASE)/lib/$(EPICS_HOST_ARCH)

# A target takes from the archive what it needs, but for the blocks: nothing refers to those.
PARTS = $(wildcard $(addprefix $(APP)/,options/*.cpp table/*.cpp rt/*.cpp))
BLOCKS = $(wildcard $(APP)/blocks/*.cpp $(APP)/engine/*.cpp $(APP)/pv/PvTable.cpp)
RULES = $(wildcard $(TOP)/mcoreApp/policy/*.cpp) mcoreText.cpp $(addprefix mcore,Pattern.cpp Rule.cpp RulesFile.cpp Settings.cpp)
NRM = $(wildcard $(APP)/nrm/Nrm*.cpp)
objects = $(notdir $(1:.cpp=.o))
vpath %.cpp .. $(MCORE) $(sort $(dir $(PARTS) $(BLOCKS) $(NRM)))

SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all
INCLUDES = . $(TOP)/tests $(TOP)/tests/unit/support $(MCORE) $(addprefix $(RTLOOP_BASE)/include/,. os/Linux compiler/clang compiler/gcc)

%.o: %.cpp
	$(CXX) -std=c++17 -gline-tables-only -O1 -MMD -D_GLIBCXX_ASSERTIONS $(SANITIZE) -fsanitize=fuzzer-no-link $(INCLUDES:%=-I%) -c $<

parts.a: $(call objects,$(PARTS) libFuzzerEntry.cpp)
nrm.a: $(call objects,$(NRM))
%.a:
	$(RM) $@ && $(AR) rcs $@ $^

blocksFuzz: $(call objects,$(BLOCKS)) builtinNodes.o
rulesFuzz: $(call objects,$(RULES))
$(notdir $(basename $(wildcard ../nrm*Fuzz.cpp))): nrm.a
%Fuzz: %Fuzz.o parts.a
	$(CXX) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter-out parts.a,$^) parts.a -L$(BASE_LIB) -Wl,-rpath,$(BASE_LIB) -lCom

builtinNodes.cpp:
	echo 'extern "C" { const bool* rtloopBuiltinNodes[1]; }' > $@

.SECONDARY:
-include $(wildcard *.d)
