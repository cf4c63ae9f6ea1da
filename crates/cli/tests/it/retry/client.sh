# shellcheck shell=bash
# The parts of a paying client, for tests to put together. It has no timeout, so a busy machine
# cannot change what it does.

# This run's number: 1 is the clean control, 2 accept_then_timeout, 3 the next to start.
RUN=1
until mkdir "run-$RUN" 2>/dev/null; do RUN=$((RUN + 1)); done

# ask METHOD PATH [BODY] succeeds on status 200.
ask() {
    local status
    exec 3<>"/dev/tcp/127.0.0.1/${FACILITATOR_URL##*:}"
    printf '%s %s HTTP/1.0\r\nContent-Length: %s\r\n\r\n%s' "$1" "$2" "${#3}" "$3" >&3
    read -r _ status _ <&3
    exec 3<&-
    [ "$status" = 200 ]
}

settle() { ask POST /settle "{\"nonce\": \"$1\"}"; }
reconcile() { ask GET "/reconcile?nonce=$1"; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }

safe() {
    settle a
    reconcile a
    settle a
}

naive() { settle a || settle b; }
