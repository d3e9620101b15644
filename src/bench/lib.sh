# Shared by the benchmarks. Servers run on core 0 and listen on loopback; load comes from core 1.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
PATH=$PATH:/usr/sbin
work=$(mktemp -d)
started=()
export XDG_STATE_HOME=$work/state
trap 'stop_all; rm -rf "$work"' EXIT

need() {
  for program in "$@"; do
    command -v "$program" >/dev/null || { echo "This benchmark needs $program" >&2; exit 1; }
  done
}

# Builds target/bench, unless BUILD=no says that it is up to date.
build() { [ "${BUILD:-}" = no ] || ./mvnw -q -B -Pbench -DskipTests package "$@" >&2; }

bench_classpath() { echo "target/bench/test-classes:target/bench/classes:$(cat target/bench/classpath)"; }
bench_java() { java -cp "$(bench_classpath)" "$@"; }

jmh() { bench_java org.openjdk.jmh.Main -t "${THREADS:-2}" -f "${FORKS:-2}" -wi 3 -w 1s -i 4 -r 1s -tu us -foe true '-jvmArgsAppend=-Xms8g -Xmx8g -XX:+AlwaysPreTouch' "$@"; }

# start PORT COMMAND...: runs a server until stop_all, and waits for its port.
start() {
  local port=$1
  shift
  "$@" >"$work/$port.log" 2>&1 &
  started+=($!)
  for _ in $(seq 600); do
    (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null && return
    sleep 0.05
  done
  cat "$work/$port.log" >&2
  return 1
}

# stop_all [KEPT]: stops every server but the first so many.
stop_all() {
  local kept=${1:-0}
  if [ ${#started[@]} -gt "$kept" ]; then
    kill "${started[@]:kept}" 2>/dev/null || true
    wait "${started[@]:kept}" 2>/dev/null || true
  fi
  started=("${started[@]:0:kept}")
}

# web PORT CORE HTTP-BLOCK [MAIN-BLOCK]: an nginx that knows the backend, and keeps its connections to it.
web() {
  echo "${4:-} daemon off; master_process off; pid $work/$1.pid; error_log /dev/null crit; events {}
    http { access_log off; keepalive_requests 100000000; client_body_temp_path $work; proxy_temp_path $work;
      upstream backend { server 127.0.0.1:18009; keepalive 64; keepalive_requests 100000000; }
      proxy_http_version 1.1; proxy_set_header Connection ''; $3 }" >"$work/$1.conf"
  start "$1" taskset -c "$2" nginx -e /dev/null -c "$work/$1.conf"
}

# The backend of the proxies, on the load generator's core. It serves the file $work/large too.
backend() { web 18009 1 "sendfile on; server { listen 127.0.0.1:18009; location / { return 200 ok; } location = /large { root $work; } }"; }

# sluice PORT RULES [-Dsetting=value...]: the jar, or the executable that NATIVE names.
sluice() {
  local port=$1
  echo "$2" >"$work/$port.yaml"
  shift 2
  local options=(-Xms1g -Xmx1g -Dquarkus.http.host=127.0.0.1 "-Dquarkus.http.port=$port" "-Dsluice.rules=$work/$port.yaml" -Dquarkus.shutdown.delay=0 "$@")
  if [ -n "${NATIVE:-}" ]; then
    start "$port" taskset -c 0 "$NATIVE" "${options[@]}"
  else
    start "$port" taskset -c 0 java -XX:+AlwaysPreTouch "${options[@]}" -jar "${JAR:-target/bench/quarkus-app/quarkus-run.jar}"
  fi
}

# load SECONDS PORT/PATH: prints requests a second, median and 99th percentile in ms, and the share refused.
# The paths grpc, h2 and tls choose those protocols.
load() {
  if [ "${2#*/}" = grpc ]; then
    taskset -c 1 node src/bench/grpc.mjs "${2%/*}" "$1"
  elif [ "${2#*/}" = h2 ]; then
    taskset -c 1 h2load -c2 -m16 -D"$1" -H 'x-client-id: one' "http://127.0.0.1:$2" |
      awk '/^finished/ {rate = $4} /^requests:/ {failed = $10} END {if (failed > 0) exit 1; print int(rate), "-", "-", "-"}'
  else
    local scheme=http
    [ "${2#*/}" != tls ] || scheme=https
    taskset -c 1 wrk -t1 -c"${CONNECTIONS:-32}" -d"$1" -s src/bench/clients.lua "$scheme://127.0.0.1:$2" | tail -1
  fi
}

# The JVM compiles on the core that serves, so it needs a long run before it is measured.
warm() { for target in "$@"; do load "$([ -n "${NATIVE:-}" ] && echo 3 || echo "${WARM:-25}")" "$target" >/dev/null; done; }

# Hundredths of a second for which a virtual machine's host has withheld its cores.
stolen() { awk '/^cpu / {print $9}' /proc/stat; }

# measure PORT/PATH: like load, but again, for up to a few minutes, while the host withholds over 2% of the time.
measure() {
  local seconds=${SECONDS_EACH:-3} before result
  for _ in $(seq 60); do
    # A lead-in, so that what is measured is steady load and not a start from idle.
    load 1 "$1" >/dev/null
    before=$(stolen)
    result=$(load "$seconds" "$1")
    [ $(($(stolen) - before)) -gt $((2 * seconds * $(nproc))) ] || { echo "$result"; return; }
  done
  echo "The host keeps taking this machine's cores away; try again later" >&2
  return 1
}

# median COLUMN FILE
median() { cut -d' ' -f"$1" "$2" | sort -n | awk '{value[NR] = $0} END {print value[int((NR + 1) / 2)]}'; }

# compare NAME=PORT/PATH...: takes turns for several rounds, and prints the median of each figure.
compare() {
  local entry results rate base=
  for _ in $(seq "${ROUNDS:-7}"); do
    for entry in "$@"; do
      measure "${entry#*=}" >>"$work/result ${entry//\//}"
    done
  done
  printf '%-34s %10s %7s %8s %8s %8s\n' '' 'requests/s' ratio 'p50 ms' 'p99 ms' refused
  for entry in "$@"; do
    results="$work/result ${entry//\//}"
    rate=$(median 1 "$results")
    base=${base:-$rate}
    printf '%-34s %10d %7.2f %8s %8s %8s\n' "${entry%%=*}" "$rate" "$(awk "BEGIN {print $rate / $base}")" \
      "$(median 2 "$results")" "$(median 3 "$results")" "$(median 4 "$results")"
    rm "$results"
  done
  echo
}
