#!/bin/bash
# One request to a stand-in for S3, on standard input and output. Adds its key ID to /run/key-ids.
set -euo pipefail

while read -r name value && [[ $name != $'\r' ]]; do
	case ${name,,} in
	content-length:) size=${value%$'\r'} ;;
	authorization:) credential=${value#*Credential=} ;;
	esac
done
/busybox/head -c "$size" >/dev/null
echo "${credential%%/*}" >>/run/key-ids
printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
