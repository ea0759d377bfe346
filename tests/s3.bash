# SeaweedFS, as a real S3 store on loopback. It needs agent.bash.
# shellcheck shell=bash disable=SC2034,SC2154

# The tests' own keys and endpoints must be the only ones.
unset "${!AWS_@}"

need_store() {
	[[ -x $BUILD/conda/bin/weed ]] || skip "SeaweedFS is missing; with micromamba at hand, make test-full installs it"
}

# s3 PATH [CURL-OPTION...]
s3() {
	curl -sf --aws-sigv4 aws:amz:us-east-1:s3 -u key:secret -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
		"http://127.0.0.1:${ports[0]}/$1" "${@:2}"
}

# start_store [OPTION...]: sets $store, and ${ports[0]} to its port for S3.
start_store() {
	local options=() names=(s3 master volume filer)
	echo '{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "key", "secretKey": "secret"}]}]}' >s3.json
	mapfile -t ports < <(free_ports 8)
	for i in 0 1 2 3; do
		options+=("-${names[i]}.port=${ports[i]}" "-${names[i]}.port.grpc=${ports[i + 4]}")
	done
	mkdir -p store
	start "$BUILD/conda/bin/weed" -logtostderr server -dir=store -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
		-master.volumeSizeLimitMB=16 -volume.max=20 -volume.minFreeSpace=0 -s3 -s3.port.iceberg=0 -s3.config=s3.json "${options[@]}" "$@" &>>store.log
	store=$pid
	eventually s3 "" -o /dev/null || { grep -a '^[EF][0-9]' store.log || tail store.log; return 1; }
}
