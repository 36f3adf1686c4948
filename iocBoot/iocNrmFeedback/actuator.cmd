on error break
# The actuator's side: a PID holds the other IOC's sensor at a setpoint. If the sensor falls silent, it goes safe.
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)

nrmCreate("net", "role=slave name=actuator interface=eth1 owns=0x200:8 timeout=2s")
nrmLoadRecords("net", "ACTUATOR:NRM:")

# Only a simulation should start with enable=1: on a machine, a restart would clear a trip.
loopCreate("fb", "trigger=net rate=1kHz enable=1 timeout=2s")
loopAddIo("fb", "net", "nrm", "network=net read=0x100 startup=30s")
loopAddBlock("fb", "ctl", "pid", "in=net.in0 setpoint=1 kp=0.3 ki=30")
loopAddIo("fb", "daq", "sim", "inputs=0 outputs=1 ao0=ctl.out ao0.min=-5 ao0.max=5 ao0.safe=0")
# For the simulated plant in sensor.cmd.
loopSet("fb", "net", "write=0x200 out0=ctl.out out0.min=-5 out0.max=5 stopped=safe")
loopLoadRecords("fb", "ACTUATOR:")
iocInit
