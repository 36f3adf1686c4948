#!/usr/bin/env bash
# Machine protection across two IOCs. It is an example, and not a certified safety system.
set -euo pipefail
cd "$(dirname "$0")"
. ../namespaces.sh

show() { caget -f 0 MPS:lines:ao0 MPS:permit:cause MPS:permit:tripShot; }

# A PV is too slow to show a wave of 50 Hz, so this counts its pulses in a capture.
showKeepAlive() {
    local before
    before=$(caget -t MPS:trip:Number)
    put MPS:trip:Trigger 1
    await MPS:trip:Number "x > $before"
    caget -t MPS:trip:Data1 |
        awk '{ for (i = 3; i <= NF; ++i) rises += $i > $(i - 1); print "Keep-alive pulses in " $1 " cycles: " rises }'
}

# provoke PV BAD GOOD CAUSE
provoke() {
    put "$1" "$2"
    await MPS:permit:cause "x == $4"
    put "$1" "$3"
    await MPS:permit:peak "x < 1"
    await MPS:permit:loss "x < 0.05"
    await MPS:lines:ao0 "x == 0"
    show
    put MPS:permit:clearTrip 1
    await MPS:lines:ao0 "x == 1"
}

startIoc diagnostics
startIoc protection
await MPS:lines:ao0 "x == 1"
echo "The beam is permitted:"
show
showKeepAlive
echo "The keep-alive stops with the loop:"
put MPS:Enable 0
await MPS:State 'x == "Disabled"'
# Until the cycles before the capture's trigger are all from after that.
await MPS:Cycles "x > $(caget -t -f 0 MPS:Cycles) + 200"
showKeepAlive
put MPS:Enable 1
await MPS:lines:ao0 "x == 1"
echo "A loss in the fibre drops the permit, which stays down:"
provoke DIAG:fibre:gain 5 1 1
echo "So does charge that is lost between the current monitors:"
provoke DIAG:net:out17 0.8 0.99 2
echo "The permit is back."

explore "camonitor -f 0 MPS:lines:ao0 MPS:permit:tripShot" "caput DIAG:fibre:gain 5" \
    "caput DIAG:fibre:gain 1; sleep 1; caput MPS:permit:clearTrip 1"
