UNIT_TESTS += cycleMemoryTest optionsTest safetyTest timingTest wiringTest
