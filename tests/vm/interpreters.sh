# shellcheck shell=dash
# Each interpreter's stacks, and then each way in which the kernel withholds them.

stacks="-e cpu-clock -F 499 --call-graph=dwarf,16384 --format=folded --duration 2"

# launch COMMAND...: returns once the workload says that it is ready.
launch() {
	rm -f /tmp/ready
	"$@" > /tmp/ready &
	load=$!
	await test -s /tmp/ready
}

whole check env G_MESSAGES_DEBUG=all ktop --check

# shellcheck disable=SC2086
{
	while read -r language command; do
		launch $command
		whole "$language" ktop -v $stacks -p "$load" < /dev/null
		kill "$load"
	done < /commands

	python=$(sed -n 's/^python //p' /commands)
	launch $python
	whole no_btf unshare -m sh -c "mount -t tmpfs none /sys/kernel/btf; ktop --check"
	mount -t securityfs none /sys/kernel/security
	echo confidentiality > /sys/kernel/security/lockdown
	whole lockdown ktop --check
	whole locked_out ktop $stacks -p "$load"
}
