# shellcheck shell=dash
# Annotation, probes and tracepoints on arm64. test_arm64_tools.py writes /runs, which uses these.

# whole RUN FLAGS...: one report on a command.
whole() {
	name=$1 status=0
	shift
	ktop --format=json -E 0 -d 1000 -o "/out/$name.json" "$@" \
		> /dev/null 2> "/out/$name.log" || status=$?
	echo "$status" > "/out/$name.status"
}

# shellcheck source=/dev/null
. /runs

insmod /plain/md4.ko
probe kprobes --probe '__arm64_sys_bind%return' --probe md4_init --probe '__sys_bind size=%x2:u32' \
	-s trace
probe kprobe_inside --probe __sys_bind+2
annotate module md4 md4_transform
annotate module_caller md4 md4_update
mask_kcore
annotate module_file md4 md4_update
