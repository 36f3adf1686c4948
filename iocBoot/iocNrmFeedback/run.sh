#!/usr/bin/env bash
# A feedback with its sensor on one IOC and its actuator on another.
set -euo pipefail
cd "$(dirname "$0")"
. ../namespaces.sh

settlesAt() {
    await SENSOR:daq:ai0 "(x - $1) ^ 2 < 1e-10"
    await ACTUATOR:daq:ao0 "(x - $2) ^ 2 < 1e-10"
    caget -f 4 SENSOR:daq:ai0 ACTUATOR:daq:ao0
}

startIoc sensor
startIoc actuator
await ACTUATOR:State 'x == "Running"'
settlesAt 1 1
put ACTUATOR:ctl:setpoint 2
settlesAt 2 2
put SENSOR:daq:disturbance 0.5
settlesAt 2 1.5
caget -f 0 ACTUATOR:Shot SENSOR:NRM:RoundTrip:P50 SENSOR:NRM:Lost
echo "The actuator's IOC holds the sensor at its setpoint."

explore "camonitor -f 0 SENSOR:Shot ACTUATOR:Shot" \
    "ip link set dev nrm2 down; sleep 3; caget -S ACTUATOR:Fault.VAL\$; caget ACTUATOR:daq:ao0"
