# A changed setting rebuilds what it affects. Each of these files is written only when its settings change.
# Usage: $(call remember,FILE,SETTINGS)
remember = $(shell [ -e $(1) ] || touch -t 200001010000 $(1); \
    [ "$$(cat $(1))" = '$(strip $(2))' ] || echo '$(strip $(2))' > $(1))

$(call remember,compile-settings,$(SANITIZE))
$(sort $(HDEPENDS_FILES:$(DEP)=$(OBJ))): compile-settings

$(call remember,link-settings,$(INSTALL_ABSOLUTE) $(STATIC_BUILD) $(SHARED_LIBRARIES))
$(PRODNAME) $(TESTPRODNAME) $(SHRLIBNAME) $(TESTSHRLIBNAME) $(LOADABLE_SHRLIBNAME): link-settings
