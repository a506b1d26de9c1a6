# shellcheck shell=dash disable=SC2086
# Each interpreter's stacks, and then each way in which the kernel withholds them.

watch="ktop -v -e cpu-clock -F 199 --call-graph=dwarf,16384 --format=json -E 0 -d 1 -s dso,symbol"

# launch COMMAND...: returns once the workload says that it is ready.
launch() {
	rm -f /tmp/ready
	"$@" > /tmp/ready &
	load=$!
	await test -s /tmp/ready
}

whole check env G_MESSAGES_DEBUG=all ktop --check

while read -r language command <&3; do
	launch $command
	begin "$language" $watch -p "$load" --record "/tmp/$language"
	await shown "$language" "\"dso\":\"\\[$language\\]\"" 2
	named=$(date +%FT%T)
	sleep 2
	end "$language"
	kill "$load"
	ktop --input "/tmp/$language" --since "$named" --format=folded -o "/out/$language.stacks"
done 3< /commands

python=$(sed -n 's/^python //p' /commands)

# A container within ktop's own, so that the process has three pids.
unshare -pf --mount-proc sh -c "unshare -pf $python > /dev/null & exec $watch -a" \
	> /out/nested.json 2> /out/nested.log &
await shown nested '"dso":"\[python\]","symbol":"p._7"'
kill "$(pidof ktop)"
wait $!

launch $python
whole no_btf unshare -m sh -c "mount -t tmpfs none /sys/kernel/btf; ktop --check"
mount -t securityfs none /sys/kernel/security
echo confidentiality > /sys/kernel/security/lockdown
whole lockdown ktop --check
begin locked_out $watch -p "$load"
await grep -q 'ktop --check' /out/locked_out.log
await shown locked_out _PyEval_EvalFrameDefault
end locked_out
