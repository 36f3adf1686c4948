# All kernels give the same bits only if the compiler fuses no product with its addition, whatever the site's -march.
KernelsScalar_CXXFLAGS += -O3 -ffp-contract=off
KernelsVector_CXXFLAGS += -O3 -ffp-contract=off
