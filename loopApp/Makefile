TOP = ..
include $(TOP)/configure/CONFIG

OWN_LAYERS = $(filter-out rtloopNrmIoc rtloopSampler rtloop,$(LAYERS))

include $(TOP)/configure/RULES

# It holds the place of the installation.
RecordLoader$(OBJ): link-settings
