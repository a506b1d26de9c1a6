# shellcheck shell=dash
# The main commands with their defaults, and cycles on the machine's PMU.

# json RUN FLAGS...
json() {
	name=$1
	shift
	ktop -v --format=json -E 0 -d 600 -o "/out/$name.json" "$@" > /dev/null 2> "/out/$name.log"
	echo 0 > "/out/$name.status"
}

# Emulated interrupts are so slow that the kernel would lower the rate to a trickle.
echo 0 > /proc/sys/kernel/perf_cpu_time_max_percent

mkdir /dev/pts
mount -t devpts devpts /dev/pts
export TERM=xterm

spin > /dev/null &
on_terminal sixty ktop > /out/screen
on_terminal sixty ktop --call-graph=dwarf,8192 > /out/screen.dwarf
ktop --batch -d 2 --iterations 3 > /out/batch
kill $!

json shares -- spin 2000
json fixed -e cycles:u -c 2000000 -- spin 2000
# Twice as many events as the PMU has counters.
many=$(seq -s , 14 | sed 's|[0-9][0-9]*|cycles/name=c&,period=4000000/u|g')
json multiplexed -e "$many" -- spin 2000
json multiplexed_cpus -a -e "$many" -- spin 2000
ktop --batch -e "$many" -- spin 500 > /out/multiplexed.text 2> /out/multiplexed.warnings
json precise -e cycles:pp -- spin 100
ktop --call-graph=dwarf,8192 --format=pprof -o /out/cycles.pprof -- spin 2000 > /dev/null
ktop --call-graph=dwarf,8192 --format=folded -o /out/cycles.folded -- spin 1000 > /dev/null
ktop -a -g --format=folded -o /out/kernel.folded -- \
	dd if=/dev/urandom of=/dev/null bs=1M count=100 2> /dev/null
json idle -a -e cpu-clock -F 200 -s comm,symbol -- sleep 10
json with_idle -a -e cpu-clock -F 200 -s comm,symbol --idle -- sleep 10
for method in fp dwarf; do
	ktop -e cpu-clock:u --call-graph=$method --format=folded -o /out/thumb.$method -- thumb
done
for program in /bin/plt-*; do
	ktop -e cycles:u -g --format=folded -o "/out/${program##*/}" -- "$program" plt 200 > /dev/null 2>&1
done
