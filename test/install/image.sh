# shellcheck shell=bash disable=SC2034,SC2154
# Builds the image as a release does, and runs it with no Docker.

# image_config FILTER: prints a part of the image's configuration.
image_config() {
	buildah inspect --type image hookonce | jq -r ".OCIv1.config | $1"
}

test_image() {
	if ((EUID != 0)); then
		echo "the image is not tested: buildah needs root here" >&2
		[[ -z ${CI:-} ]] # On a laptop that is a skip, and in CI a failure.
		return
	fi
	export CONTAINERS_STORAGE_CONF=$work/storage.conf BUILDAH_ISOLATION=chroot
	printf '[storage]\ndriver = "vfs"\ngraphroot = "%s"\nrunroot = "%s"\n' \
		"$work/images" "$work/images-run" >"$CONTAINERS_STORAGE_CONF"
	quietly "$clone/packaging/image" hookonce

	local container root command
	container=$(buildah from --pull-never hookonce)
	root=$(buildah mount "$container")
	hookonce=$root/usr/local/bin/hookonce
	(($(grep -c 'BEGIN CERTIFICATE' "$root/etc/ssl/certs/ca-certificates.crt") > 100))
	buildah run "$container" sh -c 'touch /data/writable /tmp/writable && wget --help 2>/dev/null'

	# The exec step shows that there is a shell, and which user and which process 1 it runs under.
	mapfile -t command < <(image_config '.Entrypoint[], .Cmd[]')
	command+=("${settings[@]}" --db hookonce.db --exec 'id -un >user; cat /proc/1/comm >init')

	# buildah hides /data behind a volume of its own, so this run works in a folder that the test can read.
	enter image
	chown 10001 .
	main_job buildah run --volume "$PWD:/site" --workingdir /site --env "$secret" "$container" "${command[@]}"
	[[ $(<user) == hookonce ]]

	if ! unshare --pid --fork --mount-proc true; then
		echo "the image is not tested as process 1: this machine allows no namespaces" >&2
		return
	fi
	run_as_process_one "$root" "${command[@]}"
	[[ $(<user) == hookonce && $(<init) == hookonce ]]
}

# run_as_process_one ROOT COMMAND…: does the main job in new namespaces, which buildah does not make without a runtime.
run_as_process_one() {
	local root=$1 user variables
	user=$(image_config .User)
	mapfile -t variables < <(image_config '.Env[]')
	cd "$root$(image_config .WorkingDir)" || exit
	touch "$root/dev/null"
	# shellcheck disable=SC2016
	main_job unshare --mount sh -c 'mount --bind /dev/null "$0/dev/null" && exec "$@"' "$root" \
		unshare --pid --fork --mount-proc --root "$root" --wd "${PWD#"$root"}" --setuid "$user" --setgid "$user" \
		env -i "${variables[@]}" "$secret" "${@:2}"
}
