# shellcheck shell=bash disable=SC2034,SC2154
# Starts a server, delivers a job to it and stops it. The caller sets work to a temporary folder,
# and hookonce to the binary that sends the job.

secret=SUME_COM_WEBHOOK_SIGNING_SECRET=s3cret
export "${secret?}"
settings=(--listen 127.0.0.1:0 --admin off --save ./artifacts --allow-private)
serve=(serve "${settings[@]}")
server=

# enter NAME: changes to a new, empty folder.
enter() {
	mkdir "$work/$1"
	cd "$work/$1" || exit
}

# quietly COMMAND…: shows a command's output only if it fails.
quietly() {
	"$@" >"$work/output" 2>&1 && return
	echo "failed: $*" >&2
	cat "$work/output" >&2
	exit 1
}

# await COMMAND…: waits a minute at most for a command to succeed.
await() {
	local deadline=$((SECONDS + 60))
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)) || ! kill -0 "$server"; then
			echo "gave up waiting for: $*" >&2
			cat log >&2
			exit 1
		fi
		sleep 0.1
	done
}

# start_server COMMAND…: starts a server in a process group of its own, and sets url to its address.
start_server() {
	setsid "$@" >log 2>&1 &
	server=$!
	await grep 'listening on' log
	url=$(sed -n 's/.*listening on \([^ ]*\).*/\1/p' log | head -1)
}

# send_job: delivers one job three times. Its file is sample.txt.
send_job() {
	echo "a file for $PWD" >sample.txt
	quietly timeout 60 "$hookonce" send --url "$url" --job job_1 --file sample.txt --repeat 3
}

# stop_server: waits until one run is done, and stops the server, which must exit with status 0.
stop_server() {
	await sh -c "'$hookonce' status | grep ' 1 done'"
	# The signal must reach the server itself, not what starts it in the image.
	local pid=$server
	until [[ $(ps -o comm= -p "$pid") =~ ^(hookonce|app)$ ]]; do
		pid=$(pgrep --parent "$pid")
	done
	kill "$pid"
	wait "$server"
	server=
}

# kill_server: ends the server that a failed test has left.
kill_server() {
	[[ -z $server ]] || kill -KILL -- "-$server" 2>/dev/null || true
}

# main_job COMMAND…: the server gets a job three times, and must save its file once.
main_job() {
	start_server "$@"
	send_job
	stop_server
	cmp sample.txt artifacts/job_1/*
}
