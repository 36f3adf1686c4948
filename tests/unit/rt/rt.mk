UNIT_TESTS += clockTest rtTest
