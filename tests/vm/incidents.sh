# shellcheck shell=dash
# Incidents on a machine that does nothing else, each explained by a system-wide run.

# explain RUN COMMAND...: runs ktop beside the command.
explain() {
	name=$1
	shift
	rm -f /tmp/ready
	"$@" > /tmp/ready &
	load=$!
	await test -s /tmp/ready
	whole "$name" ktop --why --format=json
	kill "$load"
	wait "$load" || true
}

explain idle sh -c 'echo ready; exec sleep 600'
explain lock incident orders
explain memory incident sessions

mount -t cgroup2 none /sys/fs/cgroup
echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/api.service
echo 20000 100000 > /sys/fs/cgroup/api.service/cpu.max
explain quota sh -c 'echo $$ > /sys/fs/cgroup/api.service/cgroup.procs; exec incident api'
