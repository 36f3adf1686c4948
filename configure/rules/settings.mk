# A changed setting rebuilds what it affects. Each of these files is written only when its settings change.
# Usage: $(call remember,FILE,SETTINGS)
remember = $(shell [ -e $(1) ] || touch -t 200001010000 $(1); \
    [ "$$(cat $(1))" = '$(strip $(2))' ] || echo '$(strip $(2))' > $(1))

$(call remember,compile-settings,$(SANITIZE))
$(sort $(HDEPENDS_FILES:$(DEP)=$(OBJ))): compile-settings

$(call remember,link-settings,$(INSTALL_ABSOLUTE) $(STATIC_BUILD) $(SHARED_LIBRARIES))
$(PRODNAME) $(TESTPRODNAME) $(SHRLIBNAME) $(TESTSHRLIBNAME) $(LOADABLE_SHRLIBNAME): link-settings

# A source that has gone, or a switch that is now off, leaves no newer file behind.
define rememberParts
$(call remember,$(1)-parts,$($(1)_SRCS) $($(1)_OBJS) $($(1)_LIBS) $($(1)_DBD))
$(LIB_PREFIX)$(1)$(LIB_SUFFIX) $(SHRLIB_PREFIX)$(1)$(SHRLIB_SUFFIX) $(COMMON_DIR)/$(1).dbd: $(1)-parts
endef
$(foreach own,$(OWN_LAYERS),$(eval $(call rememberParts,$(own))))
