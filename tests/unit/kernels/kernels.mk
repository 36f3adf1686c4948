UNIT_TESTS += kernelsTest
