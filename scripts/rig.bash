# What the root test scripts share. Sourcing it builds the programs and starts the calling
# script again in mount, network and process namespaces of its own, so that whatever the script
# mounts, wires up or starts ends with it, however it ends.
set -euo pipefail
export REDISTINTO_LANG=en

if [ $$ != 1 ] || [ -z "${RIG_PROGRAMS:-}" ]; then
    [ "$(id -u)" = 0 ] || { echo "$0 needs root, for its namespaces and mounts" >&2; exit 2; }
    script=$(realpath "$0")
    if [ -z "${RIG_PROGRAMS:-}" ]; then
        cd "$(dirname "$script")/.."
        cargo build --workspace --quiet
        RIG_PROGRAMS=${CARGO_TARGET_DIR:-target}/debug
    fi
    RIG_PROGRAMS=$(realpath "$RIG_PROGRAMS") RIG_FOLDER=$(mktemp -d)
    export RIG_PROGRAMS RIG_FOLDER
    trap 'rmdir "$RIG_FOLDER"' EXIT
    timeout --foreground --signal KILL "${RIG_TIMEOUT:-600}" unshare --mount --net --pid --kill-child --mount-proc "$script" "$@"
    exit
fi

PATH=$RIG_PROGRAMS:$PATH
unset "${!REDISTINTO_@}" RUST_LOG
mount -t tmpfs rig "$RIG_FOLDER"
cd "$RIG_FOLDER"
ip link set lo up
trap 'exit 130' INT TERM
set -o errtrace
trap '[ $BASH_SUBSHELL != 0 ] || fail "line $LINENO: $BASH_COMMAND"' ERR
declare -A pids

step() { echo "== $*"; }

fail() {
    echo "FAILED: $*" >&2
    tail -n 15 ./*.log >&2
    exit 1
}

# soon COMMAND...: tries it until it works, for a minute at most.
soon() {
    local give_up=$((SECONDS + 60))
    until "$@" >soon.log 2>&1; do
        ((SECONDS < give_up)) || fail "waited in vain for: $*"
        sleep 0.05
    done
}

# spawn NAME COMMAND...: runs it in the background, with its output in NAME.log.
spawn() {
    : >"$1.log"
    "${@:2}" >>"$1.log" 2>&1 </dev/null &
    pids[$1]=$!
}

# start NAME COMMAND...: spawns a server and waits until it is ready.
start() {
    spawn "$@"
    soon grep -E '^(listening on|joined) ' "$1.log"
}

# ends NAME CODE: waits for its end.
ends() {
    local code=0
    wait "${pids[$1]}" 2>/dev/null || code=$?
    [ $code = "$2" ] || fail "$1 ended with $code, not $2"
}

stop() { kill -TERM "${pids[$1]}"; ends "$1" "${2:-0}"; }
crash() { kill -KILL "${pids[$1]}"; ends "$1" 137; }

# expect CODES PATTERN COMMAND...: it exits so, and says something that matches.
expect() {
    local code=0
    "${@:3}" >last.log 2>&1 || code=$?
    [[ $code =~ ^($1)$ ]] && { [ -z "$2" ] || grep -qE "$2" last.log; } ||
        fail "\`${*:3}\` exited with $code; expected $1 and /$2/"
    if [ $code != 0 ]; then echo "   $(tail -n 1 last.log | cut -c 1-200)"; fi
}

# prints TEXT COMMAND...: it works, and prints exactly that.
prints() {
    local got
    got=$("${@:2}") && [ "$got" = "$1" ] || fail "\`${*:2}\` printed '${got:0:80}', not '${1:0:80}'"
}
