# For .ci/run: runs named parts, says how long each took, and prints the log of one that fails.

work=$(mktemp -d /tmp/rtloop-ci.XXXXXX)
chmod 755 "$work"
logs=$work/logs
mkdir "$logs"
# A part that hangs is ended then, so that its log is still seen.
deadline=$((SECONDS + ${RTLOOP_CI_SECONDS:-1770}))

finish() {
    local status=$?
    cat "$logs"/*.pid 2>/dev/null | xargs -r kill 2>/dev/null || true
    if ((status)); then
        echo "FAILED after $SECONDS s: $(cat "$logs/failures" 2>/dev/null | xargs). The trees and logs are in $work."
    else
        echo "Passed in $SECONDS s."
        rm -rf "$work"
    fi
}
trap finish EXIT

# Usage: attempt NAME COMMAND...
attempt() {
    local name=$1 began=$SECONDS status=0 TIMEFORMAT='%0U+%0S'
    shift
    {
        time {
            timeout --kill-after=10 $((deadline > SECONDS ? deadline - SECONDS : 1)) "$@" </dev/null >"$logs/$name" 2>&1 &
            echo $! >"$logs/$name.pid"
            wait $! || status=$?
        }
    } 2>"$logs/$name.cpu"
    rm "$logs/$name.pid"
    printf '%-20s status %-3d from %4d s to %4d s, CPU %7s s  %s\n' "$name" $status $began $SECONDS \
        "$(tail -n 1 "$logs/$name.cpu")" "$(grep -aoE '[0-9]+ (failed|passed).* in [0-9.]+s' "$logs/$name" | tail -n 1)"
    return $status
}

show_log() { tail -n 1500 "$logs/$1" | sed "s/^/$1| /"; }

# Ends the function that side_by_side is running. The others carry on.
fail() {
    show_log "$1"
    echo "$1" >>"$logs/failures"
    exit 1
}

# Usage: part NAME COMMAND...
part() {
    attempt "$@" || fail "$1"
    touch "$logs/$1.passed"
}

# As `part`, for a goal that ends with pytest. The other parts can starve a test, so up to three that failed must pass
# once those are over. A crash or a sanitizer's finding gets no second try.
tests() {
    attempt "$@" && return
    local count
    count=$(grep -acE '^(FAILED|ERROR) tests/.*::' "$logs/$1") || fail "$1"
    tail -n 5 "$logs/$1" | grep -aqE '(failed|error).* in [0-9.]+s' && ((count <= 3)) || fail "$1"
    ! grep -aqE 'Sanitizer:|runtime error:|an IOC crashed|^FAILED tests/faults/test_starts_and_exits|^ERROR tests/[^:]*$' "$logs/$1" || fail "$1"
    show_log "$1"
    local again=(env -C "$PWD" SANITIZE="${SANITIZE:-}" ${RTLOOP_ENV_DIR:+RTLOOP_ENV_DIR="$RTLOOP_ENV_DIR"})
    echo "${again[*]@Q} PYTEST_ADDOPTS=--last-failed $(printf '%q ' "${@:2}")" >"$logs/$1.again"
}

# Usage: expect NAME PATTERN, of that part's log
expect() { grep -aq "$2" "$logs/$1" || { echo "$1 did not print $2" && fail "$1"; }; }

# Waits for a part that runs beside this one, and gives up if any part fails first.
after() {
    until [ -e "$logs/$1.passed" ]; do
        [ ! -e "$logs/failures" ] && ((SECONDS < deadline)) || exit 1
        sleep 1
    done
}

# Usage: side_by_side FUNCTION...
side_by_side() {
    local started=() status=0 each
    for each in "$@"; do
        "$each" &
        started+=($!)
    done
    for each in "${started[@]}"; do wait "$each" || status=1; done
    ((status == 0)) || exit 1
    for each in "$logs"/*.again; do
        [ ! -e "$each" ] || part "$(basename "$each")-alone" bash "$each"
    done
}
