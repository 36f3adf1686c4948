on error break
# A loop on a resonant plant, to measure and to capture:
#   rtloop bode CAP: --amplitude 0.1 --lowest 2Hz --plot bode.png
#   rtloop capture CAP: --trigger -o capture.replay --plot capture.png
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)

# Only a simulation should start with enable=1: on a machine, a restart would clear a trip.
loopCreate("fb", "rate=2kHz enable=1")
loopAddIo("fb", "daq", "sim", "plant=resonant q=5 noise=1mV")
< blocks.cmd
loopLoadRecords("fb", "CAP:")
iocInit
