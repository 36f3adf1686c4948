UNIT_TESTS += $(call with,TRACE,traceTest)
