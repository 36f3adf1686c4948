on error break
# Records are the control law: waveform, calc and ao hold a simulated plant at a setpoint, 10,000 times a second.
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)
iocshLoad("$(TOP)/db/twoCores.iocsh", "RTLOOP=$(TOP)")

# Only a simulation should start with enable=1: on a machine, a restart would clear a trip.
loopCreate("fb", "rate=10kHz cpu=last priority=90 enable=1")
loopAddIo("fb", "daq", "sim", "plant=lowpass ao0=law.out")
loopSet("fb", "daq", "ao0.min=-5 ao0.max=5 ao0.safe=0")
loopAddBlock("fb", "law", "records", "in=daq.ai")

# To take the chain out of the loop thread, at the price of a cycle's delay:
#mcoreQueueCreate("law", 16, 1, 85)
#dbLoadRecords("$(TOP)/db/mcoreQueue.template", "P=CHAIN:queue:,QUEUE=law")
#loopSet("fb", "law", "queue=law maxAgeCycles=100")

loopLoadRecords("fb", "CHAIN:")
dbLoadRecords("chain.db", "P=CHAIN:,LOOP=fb,NODE=law")
iocInit
