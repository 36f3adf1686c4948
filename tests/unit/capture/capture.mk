UNIT_TESTS += $(call with,CAPTURE,captureTest replayTest replayControlTest exciteTest parameterStressTest)
