UNIT_TESTS += compileTest cycleMemoryTest optionsTest safetyTest timingTest wiringTest
