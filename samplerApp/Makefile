TOP = ..
include $(TOP)/configure/CONFIG

OWN_LAYERS = rtloopSampler

include $(TOP)/configure/RULES
