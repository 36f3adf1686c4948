SRC_DIRS += $(TOP)/loopApp/core/blocks

rtloop_SRCS += ArrayFile.cpp CBlock.cpp Cascade.cpp Filter.cpp Poles.cpp Stage.cpp
rtloop_SRCS += FloatMatrix.cpp Kernels.cpp KernelsScalar.cpp KernelsVector.cpp

# All kernels give the same bits only if the compiler fuses no product with its addition, whatever the site's -march.
KernelsScalar_CXXFLAGS += -O3 -ffp-contract=off
KernelsVector_CXXFLAGS += -O3 -ffp-contract=off

NODES += AverageBlock
NODES += BiquadBlock
NODES += ConstBlock
NODES += DecimateBlock
NODES += DelayBlock
NODES += EchoBlock
NODES += ExciteBlock
NODES += FirBlock
NODES += GainBlock
NODES += GeneratorBlock
NODES += InterlockBlock
NODES += LimitBlock
NODES += LookupBlock
NODES += MatrixBlock
NODES += PackBlock
NODES += PermitBlock
NODES += PickBlock
NODES += PidBlock
NODES += StateSpaceBlock
NODES += SumBlock
NODES += SwitchBlock
