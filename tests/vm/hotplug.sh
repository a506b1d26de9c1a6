# shellcheck shell=dash
# CPU 2 has never been online.

# header PATTERN: waits for a new report with such a header.
header() {
	await shown header "$1" $(($(grep -c "$1" /out/header.json) + 2))
}

taskset -pc 0 $$ > /dev/null
spinner > /dev/null &
load=$!
begin header ktop --batch -a -F 20 -d 2 -E 1
header 'of 2 CPUs'
plug 1 0
header 'of 1 CPU'
plug 1 1
header 'of 2 CPUs'
end header
kill "$load"

mount -t cgroup2 cgroup2 /sys/fs/cgroup
# Until some controller is turned on, new cgroups lack perf_event too.
echo +pids > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/work

# work NAME CPU: programs of that name run and nap on the CPU, until every ktop has seen them.
work() {
	cp /bin/stack_depths "/tmp/$1"
	cp /bin/known_counts "/tmp/$1_nap"
	taskset -c "$2" "/tmp/$1" 1000000 16 deep > /dev/null < /dev/null &
	busy=$!
	taskset -c "$2" "/tmp/$1_nap" 1000000 0 100000 > /dev/null < /dev/null &
	echo "$busy" > /sys/fs/cgroup/work/cgroup.procs
	for run in all chosen group; do
		await shown "$run" "\"comm\":\"$1\",\"symbol\":\"deep\"" 2
	done
	await shown growth "\"comm\":\"$1\",\"symbol\":\"main\"" 2
	await shown waits "\"comm\":\"$1_nap\",\"symbol\":\"[a-z_]*nanosleep" 3
	kill "$busy" $!
}

observe() {
	name=$1
	shift
	begin "$name" ktop -v --format=json -E 0 -d 2 -s comm,symbol,cpu "$@"
	await shown "$name" .
}

observe all -a -F 20
observe chosen -C 1,2 -F 20
observe group -G work -F 20
observe growth -C 1,2 -g -F 60
observe waits -C 1,2 --off-cpu --idle
sleep 1000 &
observe task -p $!
work first 1

plug 1 0
await shown all . $(($(wc -l < /out/all.json) + 2))
plug 1 1
work returned 1

plug 2 1
work late 2

bounce
work bounced 1

echo 10 > /proc/sys/kernel/perf_event_max_sample_rate
bounce
work limited 1
end all chosen group growth waits task

# The limit falls in mid-run.
echo 100000 > /proc/sys/kernel/perf_event_max_sample_rate
spinner > /dev/null &
begin throttled ktop -p $! -F 1000 --format=json -d 2
await shown throttled alpha
echo 250 > /proc/sys/kernel/perf_event_max_sample_rate
await shown throttled '"throttled":[1-9]' 3
end throttled
