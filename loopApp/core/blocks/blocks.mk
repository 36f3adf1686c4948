# All kernels give the same bits only if the compiler fuses no product with its addition, whatever the site's -march.
KernelsScalar_CXXFLAGS += -O3 -ffp-contract=off
KernelsVector_CXXFLAGS += -O3 -ffp-contract=off

# Lets the compiler turn a choice between two numbers into vector instructions. It changes no result.
USR_CXXFLAGS += -fno-trapping-math
