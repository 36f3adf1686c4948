on error break
# Copies GPIO 17 to GPIO 27 on each edge, and holds GPIO 22 high meanwhile, for an oscilloscope.
# The chip is that of a Raspberry Pi 4. For a Pi 5, set CHIP=pinctrl-rp1 in the environment.
< envPaths
dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")
loopIoc_registerRecordDeviceDriver(pdbbase)

loopCreate("copy", "trigger=pins cpu=last timeout=$(TIMEOUT=1s)")
loopAddIo("copy", "pins", "gpio", "chip=$(CHIP=pinctrl-bcm2711) diLines=17 doLines=27 marker=22 edge=both")
loopSet("copy", "pins", "do0=pins.di0 do0.safe=0")
loopLoadRecords("copy", "GPIO:")
iocInit

# Once edges arrive: caput GPIO:ClearFault 1; caput GPIO:Enable 1
