on error break
# Checks every shot, and drives a beam permit and a keep-alive. This is not a certified safety system.
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)

nrmCreate("net", "role=slave name=protection interface=eth1 timeout=2s")
nrmLoadRecords("net", "MPS:NRM:")

# It runs in every cycle of the network, 20 times a shot, so it acts in the shot that the data is from.
# Only a simulation should start with enable=1: on a machine, a restart would clear a trip.
loopCreate("mps", "trigger=net rate=1kHz enable=1 timeout=2s")
loopAddIo("mps", "net", "nrm", "network=net read=0x100 inputs=18 startup=30s")
loopAddBlock("mps", "permit", "permit", "waveform=net.in[0:15] upstream=net.in16 downstream=net.in17 shot=net.inShot")
# On a real-time host, leave maxSkipped at 0.
loopSet("mps", "permit", "threshold=1 maxLoss=0.05 maxSkipped=100")
# These stand in for two digital outputs of a gpio device. Both are 0 whenever the loop is not running.
loopAddIo("mps", "lines", "sim", "inputs=0 ao0=permit.out ao1=permit.keepAlive ao.min=0 ao.max=1 ao.safe=0")
# Keeps the cycles around a dropped permit, each with its shot number.
loopAddBlock("mps", "trip", "capture", "signals=permit.out,lines.ao1,net.inShot,permit.peak,permit.loss samples=200")
loopSet("mps", "trip", "mode=falling level=0.5 arm=1 rearm=1")
loopLoadRecords("mps", "MPS:")
iocInit
