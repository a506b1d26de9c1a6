# shellcheck shell=dash
# shellcheck disable=SC2034,SC2154 # run and pid belong to start and stop

vmlinux=/usr/lib/debug/boot/vmlinux-$(uname -r)

# Two ktops watch the same work. Only the samples differ.
start_named kallsyms -a -g --call-graph fp
first=$pid
start_named given -a -g --call-graph fp -k "$vmlinux"
kernel_hash sha256-generic 2000
zeroes 2000
stop
run=kallsyms pid=$first
stop
cat /proc/kallsyms > /out/kallsyms

start_named unasked -a
stop
start_named wrong -a -k /vmlinux-wrong
stop

start_named source -a -s comm,dso,symbol,srcfile
hash_until sha256-generic 'sha256\.c'
stop

insmod /plain/md4.ko
# shellcheck disable=SC2016 # $retval is ktop's
probe variables -s trace \
	--probe 'md4_init desc->tfm->base.__crt_alg->cra_name:string alg.digestsize' \
	--probe '__sys_bind addrlen init_uts_ns.name.sysname:string' \
	--probe '__sys_bind+0%return $retval'

# replay RUN SYMBOL FLAGS...
replay() {
	name=$1
	shift
	ktop --input /tmp/perf.data --format=json --no-source --sym-annotate "$@" \
		> "/out/$name.json" 2> "/out/$name.log"
	echo 0 > "/out/$name.status"
}

mv "$vmlinux" /vmlinux-right
insmod /plain/blake2b_generic.ko
cat /proc/kallsyms > /out/kallsyms
HOME=/tmp perf record -q -N --buildid-all -a -e cpu-clock -F 200 -o /tmp/perf.data -- \
	sh -c 'kernel_hash sha256-generic 500; kernel_hash blake2b-256 500'
ktop --input /tmp/perf.data --format=json -E 0 > /out/recorded.json
replay recorded_module "$(hottest recorded blake2b_)"

core=$(hottest given sha256)
replay recorded_kcore "$core"
annotate core_kcore sha256-generic "$core"
mask_kcore
replay recorded_vmlinux "$core" -k /vmlinux-right
annotate core_given sha256-generic "$core" -k /vmlinux-right --no-source
annotate core_wrong sha256-generic "$core" -k /vmlinux-wrong
mv /vmlinux-right "$vmlinux"
annotate core_ignored sha256-generic "$core" --ignore-vmlinux
annotate core_found sha256-generic "$core"
