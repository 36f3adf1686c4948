on error break
# Measures this host's latency from three kinds of event to a thread. Type samplerReport to see the stages.
# The kernel's stages need root and a mounted tracefs.
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)

samplerCreate("timer", "source=timer cpu=last priority=90 samples=1000 period=2s")
samplerLoadRecords("timer", "LAT:Timer:")

# Samplers on one CPU delay each other, so these wait for a write to StartOnce.
samplerCreate("signal", "source=signal cpu=last priority=90")
samplerLoadRecords("signal", "LAT:Signal:")
samplerCreate("packet", "source=packet cpu=last priority=90")
samplerLoadRecords("packet", "LAT:Packet:")

# With line 27 wired to line 17 of a Raspberry Pi 4:
#samplerCreate("gpio", "source=gpio chip=pinctrl-bcm2711 doLine=27 diLine=17 cpu=last priority=90")
#samplerLoadRecords("gpio", "LAT:Gpio:")
iocInit
