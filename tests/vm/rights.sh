# shellcheck shell=dash

user="/bin/setpriv --reuid 1000 --regid 1000 --clear-groups"
perfmon="$user --inh-caps +perfmon --ambient-caps +perfmon"

ended_or_shown() {
	shown "$@" || [ ! -e "/proc/$(cat "/tmp/$1.pid")/fd/1" ]
}

# try RUN PARANOID KPTR_RESTRICT PATTERN [PREFIX...]: ktop runs until it shows the pattern.
try() {
	name=$1 pattern=$4
	echo "$2" > /proc/sys/kernel/perf_event_paranoid
	echo "$3" > /proc/sys/kernel/kptr_restrict
	shift 4
	whole "$name.check" "$@" ktop --check
	begin "$name" "$@" ktop -F 200 --format=json -E 0 -d 0.3 -s comm,dso,symbol
	await ended_or_shown "$name" "$pattern" 2
	end "$name"
}

inside() {
	whole "$1" /bin/unshare -pf --mount-proc ktop -a -F 200 --format=json -E 0 -s comm,dso \
		--duration 1
}

named='"comm":"zeroes","dso":"\[kernel\]","symbol":"[a-z_]'
own=user_half
spinner > /dev/null &
load=$!
$user zeroes > /dev/null &
load="$load $!"

# shellcheck disable=SC2086
{
	try user-1 -1 0 "$named" $user
	try user0 0 0 "$named" $user
	try user1 1 0 "$named" $user
	try user2 2 0 $own $user
	try user3 3 0 $own $user
	try user0_kptr1 0 1 $own $user
	try root_kptr1 3 1 "$named"
	try root_kptr2 3 2 $own
	try perfmon2 2 0 $own $perfmon
	try perfmon3 3 0 $own $perfmon
	try syslog2 2 1 "$named" $user --inh-caps +perfmon,+syslog --ambient-caps +perfmon,+syslog

	# As in most containers, the kernel's names are hidden.
	echo 2 > /proc/sys/kernel/kptr_restrict
	inside inside
	kill $load
	inside inside_idle
}
