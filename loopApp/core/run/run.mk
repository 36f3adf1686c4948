# For a few channels, the set-up of a vectorised loop costs more than the loop.
Runner_CXXFLAGS += -O2
