UNIT_TESTS += captureTest replayTest exciteTest parameterStressTest
