UNIT_TESTS += traceTest
