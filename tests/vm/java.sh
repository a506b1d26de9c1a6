# shellcheck shell=dash
# Java's stacks, from a start that is interpreted to code of each compiler.

# profile CLASS ARGUMENT...
profile() {
	/jvm/bin/java -XX:+PerfDisableSharedMem -Xmx64m -XX:CompileCommand=quiet \
		'-XX:CompileCommand=exclude,*::*_2' '-XX:CompileCommand=dontinline,*::*_4' \
		-XX:CompileCommand=dontinline,Scenes::spin -cp /classes "$@" > "/tmp/$1.ready" &
	load=$!
	await test -s "/tmp/$1.ready"
	begin "$1" ktop -v -e cpu-clock -F 499 --call-graph=dwarf,16384 --format=json -E 0 -d 1 \
		-s dso,symbol -p "$load" --record "/tmp/$1"
	await shown "$1" "\"symbol\":\"$1[^\"]*\\(_4\\|spin\\)" 3
	named=$(date +%FT%T)
	sleep 2
	end "$1"
	kill "$load"
	ktop --input "/tmp/$1" --since "$named" --format=folded -o "/out/$1.stacks"
}

profile Paths
profile Scenes /bin/java_native
