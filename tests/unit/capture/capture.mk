UNIT_TESTS += $(call with,CAPTURE,captureTest replayTest exciteTest parameterStressTest)
