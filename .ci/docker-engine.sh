#!/usr/bin/env bash
# A Docker engine for the tests, on a Debian or Ubuntu machine where you are root.
#
#   eval "$(.ci/docker-engine.sh start)"
#   .ci/docker-engine.sh stop
#
# The engine has a network namespace of its own, so it changes none of the machine's routes or
# firewall rules, and can pull nothing. tests/support/engine.py gives it stand-in base images.
# A second argument names the folder for its state, so that several can run side by side.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

state=${2:-${TMPDIR:-/tmp}/agentbench-engine}
namespace=agentbench-$(printf %s "$state" | cksum | cut -d' ' -f1)
socket=$state/docker.sock

running() {
  # After a restart of the machine, the id in the file may be another program's.
  [ -s "$state/pid" ] && grep -qsaF -- "$socket" "/proc/$(cat "$state/pid")/cmdline"
}

install() {
  if command -v dockerd >/dev/null && command -v ip >/dev/null; then return; fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends docker.io iproute2
}

launch() {
  mkdir -p "$state"
  rm -f "$state/pid"
  echo '{}' >"$state/daemon.json"
  if [ ! -e "/run/netns/$namespace" ]; then ip netns add "$namespace"; fi
  ip -n "$namespace" link set lo up

  local options=(
    --host "unix://$socket" --config-file "$state/daemon.json" --pidfile "$state/pid"
    --data-root "$state/data" --exec-root "$state/exec"
  )
  # Under cgroup v1, containers stay within the memory limit of whoever called.
  local cgroup
  cgroup=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
  if [ -n "$cgroup" ]; then options+=(--cgroup-parent "${cgroup%/}/docker"); fi
  setsid nsenter "--net=/run/netns/$namespace" dockerd "${options[@]}" \
    </dev/null >"$state/log" 2>&1 &

  for _ in $(seq 300); do
    if grep -qs 'API listen on' "$state/log"; then return; fi
    kill -0 $! 2>/dev/null || break
    sleep 0.2
  done
  tail -n 20 "$state/log"
  echo "The Docker engine did not start. Its log is $state/log."
  return 1
}

start() {
  if ! running; then
    install >&2
    launch >&2
  fi
  printf 'export DOCKER_HOST=%q\n' "unix://$socket"
  printf 'export AGENTBENCH_TEST_ENGINE=%q\n' "$state"
}

stop() {
  if running; then
    kill "$(cat "$state/pid")"
    for _ in $(seq 300); do
      running || break
      sleep 0.2
    done
  fi
  if [ -e "/run/netns/$namespace" ]; then ip netns delete "$namespace"; fi
}

case ${1:-} in
  start | stop) "$1" ;;
  *)
    echo "usage: $0 start|stop [FOLDER]" >&2
    exit 2
    ;;
esac
