#!/bin/sh
# Runs on the board as root: installs the .deb at the end of this file, and lets the user $1 use the service.
set -eu
PATH=$PATH:/usr/sbin:/sbin

deb=$(mktemp)
trap 'rm -f "$deb"' EXIT
sed '1,/^PACKAGE$/d' "$0" | base64 -d >"$deb"

# The same files are not installed again, since that would end a run in progress.
offered=$(echo "installed $(dpkg-deb --field "$deb" Version)" && dpkg-deb --info "$deb" md5sums)
present=$({ dpkg-query -Wf '${db:Status-Status} ${Version}\n' jetbench && dpkg-query --control-show jetbench md5sums; } 2>/dev/null) || true
if [ "$offered" = "$present" ]; then
    echo "jetbench: this package is installed already"
else
    dpkg --install --force-confdef --force-confold "$deb" </dev/null
fi
[ "$1" = root ] || usermod --append --groups jetbench "$1"
exit
