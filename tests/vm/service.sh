# shellcheck shell=dash
# Runs as a unit of a real systemd, beside programs of another user.

as_user() {
	/bin/setpriv --reuid=1000 --regid=1000 --clear-groups "$@"
}

names() {
	grep -oE '"symbol":"(private|deleted|contained|generated|outer|ksys_read|p0_7)"' /out/reports |
		sort -u | xargs
}

# serve RUN: runs the service until its reports have every name, or it is refused, or time is up.
serve() {
	: > /out/reports
	systemctl daemon-reload
	systemctl start ktop
	for _ in $(seq 30); do
		sleep 2
		if grep -q 'no permission' /out/log || [ "$(names | wc -w)" = 7 ]; then break; fi
	done
	wget -qO "/out/$1.metrics" http://127.0.0.1:6060/metrics || true
	systemctl show -P SubState ktop > "/out/$1.state"
	grep CapPrm "/proc/$(systemctl show -P MainPID ktop)/status" > "/out/$1.rights" || true
	systemctl stop ktop
	systemctl show -P ExecMainStatus ktop > "/out/$1.status"
	mv /out/reports "/out/$1.reports"
	mv /out/log "/out/$1.log"
	zcat /var/lib/ktop/*.gz | strings > "/out/$1.recorded" || true
	rm -f /var/lib/ktop/*
}

chown -R 1000 /home/user
chmod 700 /home/user
chmod 1777 /tmp
echo | as_user /home/user/private > /dev/null &
echo | as_user caller > /out/caller &
until [ -s /out/caller ]; do sleep 0.1; done
rm /home/user/lib.so
echo | unshare -m sh -c 'mount -t tmpfs none /mnt; mv /contained /mnt
	exec /bin/setpriv --reuid=1000 /mnt/contained' > /dev/null &
as_user zeroes > /dev/null &
as_user sh -c "$(cut -d ' ' -f 2- /commands)" > /dev/null &

# One map is in the process's own /tmp, and one in the host's.
echo 'run 1 600000 jit' | /bin/setpriv --reuid=1000 jit > /dev/null &
as_user sh -c "umask 077; echo '10000100 100 generated' > /tmp/perf-$!.map"
echo 'run 1 600000 jit' | unshare -m sh -c 'mount -t tmpfs none /tmp; exec jit' > /dev/null &
echo '10000100 100 outer' > "/tmp/perf-$!.map"
sleep 3

cat /proc/sys/kernel/perf_event_paranoid > /out/paranoid
serve debian

echo 2 > /proc/sys/kernel/perf_event_paranoid
mv /listening.conf /etc/systemd/system/ktop.service.d
ip link set lo up
serve lenient

echo 3 > /proc/sys/kernel/perf_event_paranoid
mv /smaller.conf /etc/systemd/system/ktop.service.d
serve refused
