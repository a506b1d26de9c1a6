# shellcheck shell=dash
# The walkers on inherited events, on waits, and on a CPU that comes back.

python=$(sed -n 's/^python \([^ ]*\).*/\1/p' /commands)

observe() {
	name=$1
	shift
	begin "$name" ktop -v --format=json -E 0 -d 2 -s symbol,cpu "$@"
}

taskset -pc 0 $$ > /dev/null
observe child -F 50 -- sh -c "$python -S /sampled.py contend > /dev/null; true"
await shown child '"symbol":"contend"' 2
end child

"$python" -S /sampled.py waits > /dev/null &
load=$!
observe waits --off-cpu -p "$load"
await shown waits '"symbol":"stuck"'
await shown waits '"symbol":"nap"'
end waits
kill "$load"

"$python" -S /sampled.py contend > /dev/null &
load=$!
observe all -a -F 50
observe task -p "$load" -F 50
await shown all '"symbol":"contend"'
await shown task '"symbol":"contend"'
bounce
await grep -q "has come online" /out/all.log
await grep -q "has come online" /out/task.log
taskset -pc 1 "$load" > /dev/null
await shown all '"symbol":"contend","cpu":"*1' 2
await shown task '"symbol":"contend","cpu":"*1' 2
end all task
kill "$load"
