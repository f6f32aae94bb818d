#!/bin/sh
# The image's `agent-cost-exporter` command. DSH's logs can be read only by their owner, whose uid is known
# only once they are mounted. So this starts as root, takes that uid and drops every capability.
set -eu

set -- node "$(dirname "$0")/../dist/cli/main.js" "$@"
[ "$(id -u)" = 0 ] || exec "$@"

# With nothing mounted, as in the demo, it is "nobody". Docker Desktop and rootless Docker show the user's
# files as root's: the uid then stays 0, but without capabilities.
owner=65534:65534
for path in "${AGENT_COST_DSH_HOME:-}" "${AGENT_COST_DEERFLOW:-}"; do
  [ -n "$path" ] || continue
  # Docker itself makes the folders above a mount, as root, so look at what is mounted.
  for mounted in "$path/sessions" "$path/config.yaml" "$path"; do
    if [ -e "$mounted" ]; then
      owner=$(stat -L -c %u:%g "$mounted")
      break 2
    fi
  done
done

mkdir -p "$AGENT_COST_STATE_DIR"
chown -R "$owner" "$AGENT_COST_STATE_DIR"

exec setpriv --reuid "${owner%:*}" --regid "${owner#*:}" --clear-groups \
  --inh-caps=-all --bounding-set=-all --no-new-privs "$@"
