# shellcheck shell=dash disable=SC2034

json="--format=json -E 0 -d 0.5 -s comm,dso,symbol"

screen_has() {
	fold -w 80 /dev/vcs2 > /out/screen
	grep -q "$1" /out/screen
}

uname -r > /out/release
split > /dev/null &
load=$!
TERM=linux setsid -c ktop 0<> /dev/tty2 1>&0 2> /out/screen.log &
pid=$! run=screen
for name in sixty thirty ten '\[kernel\]  *[a-z_]'; do
	await screen_has " $name"
done
stop
kill "$load"

whole batch ktop --batch -d 1000 -o /out/batch -- split 1000
# Long enough for kallsyms to be read, in the guest's own time.
whole dwarf ktop --call-graph=dwarf,8192 --format=folded -o /out/dwarf -- \
	sh -c 'chain 300; zeroes 3000'

# shellcheck disable=SC2086
{
	insmod /plain/md4.ko
	begin system ktop -v -a -F 200 $json --record /tmp/history
	run=system
	hash_until md4 '"dso":"\[md4\]","symbol":"md4_'
	end system
	whole history ktop --input /tmp/history $json

	whole tracepoint ktop -e syscalls:sys_enter_getppid $json -- \
		sh -c 'known_counts 500 < /dev/null > /dev/null'
	whole waits ktop --off-cpu -g --format=folded -o /out/waits -- \
		known_counts 100 0 20000 < /dev/null
}
