# shellcheck shell=sh
# Driving headless Chromium through chromedriver, with curl and jq. Files go in the present folder.

die() {
    echo "FAILED: $*" >&2
    exit 1
}

# Runs a command until it succeeds, for up to 30 s.
await() {
    deadline=$(($(date +%s) + 30))
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || die "waited in vain for: $*"
        sleep 0.1
    done
}

# driver METHOD PATH [JSON]: prints the answer's value.
driver() {
    curl -sS --fail-with-body --noproxy '*' -X "$1" ${3:+--data "$3"} "$session$2" >answer ||
        die "$1 $2: $(jq -r .value.message answer)"
    jq -r .value answer
}

start_browser() {
    chromedriver --port=0 >driver.log &
    driver_pid=$!
    await grep -q 'started successfully' driver.log
    session=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' driver.log)
    # Chromium refuses to start as root with its sandbox.
    settings=$(jq -n --arg binary "$(command -v "${CHROMIUM:-chromium}")" --arg home "$PWD" \
        --argjson uid "$(id -u)" '{capabilities: {alwaysMatch: {
            "goog:loggingPrefs": {browser: "WARNING"},
            "goog:chromeOptions": {binary: $binary, args: ([
                "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                "--disable-background-networking", "--disable-component-update",
                "--window-size=1280,900", "--user-data-dir=\($home)/profile"]
                + if $uid == 0 then ["--no-sandbox"] else [] end)}}}}')
    driver POST /session "$settings" >session
    session=$session/session/$(jq -r .sessionId session)
}

stop_browser() {
    [ -n "${driver_pid:-}" ] || return 0
    (driver DELETE '' >/dev/null) || :
    kill "$driver_pid"
}

visit() {
    driver POST /url "$(jq -n --arg url "$1" '{url: $url}')" >/dev/null
}

# Prints the value of a JavaScript expression, in which $ finds an element.
evaluate() {
    driver POST /execute/sync "$(jq -n --arg expression "$1" \
        '{script: "const $ = s => document.querySelector(s); return \($expression)", args: []}')"
}

holds() {
    [ "$(evaluate "Boolean($1)")" = true ]
}

check() {
    holds "$1" || die "at $(driver GET /url), this does not hold: $1"
}

# on_element SELECTOR VERB JSON
on_element() {
    driver POST /element "$(jq -n --arg css "$1" '{using: "css selector", value: $css}')" >element
    driver POST "/element/$(jq -r '.[]' element)/$2" "$3" >/dev/null
}

click() {
    on_element "$1" click '{}'
}

type_and_enter() {
    on_element "$1" value "$(jq -n --arg text "$2" '{text: "\($text)\n"}')"
}

# emulate WIDTH HEIGHT light|dark
emulate() {
    driver POST /goog/cdp/execute "{\"cmd\": \"Emulation.setDeviceMetricsOverride\", \"params\":
        {\"width\": $1, \"height\": $2, \"deviceScaleFactor\": 1, \"mobile\": false}}" >/dev/null
    driver POST /goog/cdp/execute "{\"cmd\": \"Emulation.setEmulatedMedia\", \"params\":
        {\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"$3\"}]}}" >/dev/null
}

screenshot() {
    [ -z "${SCREENSHOTS:-}" ] || driver GET /screenshot | base64 -d >"$SCREENSHOTS/$1.png"
}

# Prints, once, what the console has logged: script errors, failed loads, and what the CSP blocked.
console_log() {
    driver POST /se/log '{"type": "browser"}' | jq -r '.[].message'
}
