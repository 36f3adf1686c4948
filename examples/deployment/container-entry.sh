#!/bin/sh
# Usage: container-entry.sh IOC ARGUMENTS...
# A container's first process. It runs the IOC, and stays until the guardians have ended, since they would end with it.
"$@" &
ioc=$!
trap 'kill -TERM "$ioc" 2>/dev/null' TERM INT

# A signal ends a wait early.
while kill -0 "$ioc" 2>/dev/null; do wait "$ioc"; done
wait "$ioc"
status=$?

while grep -qs '^[0-9]* (rtloop-guardian) [^Z]' /proc/[0-9]*/stat; do sleep 0.1; done
exit "$status"
