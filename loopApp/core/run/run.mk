# For a few channels, the set-up of a vectorised loop costs more than the loop. Padding is more cold code to fetch.
Runner_CXXFLAGS += -O2 -falign-loops=1 -falign-jumps=1
