# shellcheck shell=bash disable=SC2034,SC2154
# Packs the clients as a release does, and installs them with no registry.

pack_clients() {
	ln -s "$repository/clients/typescript/node_modules" "$clone/clients/typescript/node_modules"
	quietly "$clone/packaging/clients"
}

# worker_job COMMAND…: the worker is given the server's URL and a token, and must save the job's key as key.txt.
worker_job() {
	local token=the-token-of-the-worker
	cat >hookonce.yaml <<-EOF
		listen: 127.0.0.1:0
		admin: /hookonce
		flows:
		  deliver:
		    events: [job.completed]
		    steps:
		      - save: {to: artifacts, allow_private: true}
		      - {name: worker, pull: {token: $token, save: {to: made}}}
	EOF
	start_server "$hookonce" serve
	timeout 60 "$@" "${url%/}/hookonce" "$token" 2>>log &
	local worker=$!
	send_job
	stop_server
	kill "$worker"
	cmp sample.txt artifacts/job_1/*
	[[ $(<made/job_1/key.txt) == job_1 ]]
}

test_npm() {
	enter npm
	echo '{"type": "module"}' >package.json
	quietly npm install --offline --ignore-scripts --no-audit --no-fund \
		"$repository/clients/typescript/node_modules/standardwebhooks" "$dist"/npm/*.tgz
	hookonce=$PWD/node_modules/.bin/hookonce
	[[ $(npx --offline hookonce version) == "hookonce v$version "* ]]
	cat >worker.js <<-'EOF'
		import { Hookonce } from "hookonce";
		const [url, token] = process.argv.slice(2);
		await Hookonce({ url, token }).work("deliver/worker", (task) => task.save("key.txt", new Blob([task.envelope.key])));
	EOF
	worker_job node worker.js
}

test_python() {
	enter python
	# This interpreter has httpx, the client's one dependency.
	local python
	python=$(dirname "$(command -v hatchling)")/python3
	quietly "$python" -m pip install --no-index --no-deps --target . "$dist/python/hookonce-${version/-dev/.dev0}"-*.whl
	cat >worker.py <<-'EOF'
		import sys
		from hookonce import Hookonce
		Hookonce(*sys.argv[1:]).work("deliver/worker", lambda task: (task.out / "key.txt").write_text(task.envelope["key"]))
	EOF
	worker_job "$python" worker.py
}
