on error break
# Everybody may watch this loop, and only operators may change it. OPERATOR and CONSOLE name a user and a host.
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)

loopCreate("fb", "rate=1kHz")
loopAddIo("fb", "daq", "sim", "plant=lowpass ao0=ctl.out ao0.min=-5 ao0.max=5")
loopAddBlock("fb", "ctl", "pid", "in=daq.ai0 setpoint=1 kp=0.5 ki=200")
loopAddBlock("fb", "cap", "capture", "signals=daq.ai0,ctl.out")
loopLoadRecords("fb", "SAFE:")
dbLoadRecords("anyone.db", "P=SAFE:")

# Hosts are then known by their address, and not by the name that a client gives.
var asCheckClientIP 1
asSetFilename("$(TOP)/iocBoot/iocSecure/operators.acf")
asSetSubstitutions("OPERATOR=$(OPERATOR=operator),CONSOLE=$(CONSOLE=127.0.0.1)")
iocInit
