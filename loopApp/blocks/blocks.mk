SRC_DIRS += $(LOOPAPP)/blocks

rtloop_SRCS += ArrayFile.cpp Cascade.cpp Filter.cpp Poles.cpp Stage.cpp
rtloop_SRCS += FloatMatrix.cpp Kernels.cpp KernelsScalar.cpp KernelsVector.cpp

# All kernels give the same bits only if the compiler fuses no product with its addition, whatever the site's -march.
KernelsScalar_CXXFLAGS += -O3 -ffp-contract=off
KernelsVector_CXXFLAGS += -O3 -ffp-contract=off

NODES += AverageBlock
NODES += BiquadBlock
NODES += CalcBlock
NODES += ConstBlock
NODES += DecimateBlock
NODES += DelayBlock
NODES += FirBlock
NODES += GainBlock
NODES += GeneratorBlock
NODES += InterlockBlock
NODES += LimitBlock
NODES += LookupBlock
NODES += MatrixBlock
NODES += PackBlock
NODES += PickBlock
NODES += PidBlock
NODES += StateSpaceBlock
NODES += SumBlock
NODES += SwitchBlock
