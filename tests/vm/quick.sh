# shellcheck shell=dash

# turn MODULE ALGORITHM: the module comes, works and goes.
turn() {
	insmod "/plain/$1.ko"
	awk -v name="$1" '$1 == name { print name, $6 }' /proc/modules >> /out/addresses
	hash_until "$2" "\"comm\":\"$(printf %.15s "$2")\",\"dso\":\"\\[$1"
	rmmod "$1"
}

insmod /plain/blake2b_generic.ko
start_named modules -a
hash_until blake2b-256 blake2b_generic
rmmod blake2b_generic
turn md4 md4
turn rmd160 rmd160
turn wp512 wp512
turn streebog_generic streebog256
turn blake2b_generic blake2b-512
stop

# Far faster than ktop looks.
start_named churn -a
for _ in 1 2 3 4 5 6; do
	for name in md4 rmd160; do
		insmod "/plain/$name.ko"
		kernel_hash "$name" 40
		rmmod "$name"
	done
done
stop

insmod /plain/md4.ko
probe kprobes -s symbol --probe __x64_sys_bind --probe md4_init --probe '__x64_sys_bind%return'
probe latency --latency __x64_sys_bind --latency syscall:bind
probe kprobe_inside --probe __x64_sys_bind+1
rmmod md4

grep ' _stext$' /proc/kallsyms > /out/stext
start_named other_boot -a --kallsyms /kallsyms -k /plain/md4.ko
wc -l < /out/other_boot.json > /out/idle_from
sleep 2
stop

insmod /plain/blake2b_generic.ko
insmod /plain/streebog_generic.ko
cat /proc/kallsyms > /out/kallsyms
module=$(hottest modules blake2b_)
annotate core_kcore sha256-generic "$(hottest modules sha256)"
annotate module_kcore blake2b-256 "$module"
mask_kcore
annotate module_file blake2b-256 "$module"
annotate module_foreign streebog256 "$(hottest modules streebog_)"

# The shell is older than the switch, and dd is younger.
echo 1 > /proc/sys/kernel/task_delayacct
start delays -a --processes
dd if=/dev/nvme0n1 of=/dev/null bs=4096 count=50 iflag=direct
stop

echo 2 > /proc/sys/kernel/kptr_restrict
insmod /plain/md4.ko
start hidden -a --kallsyms /kallsyms
hash_until md4 md4
hash_until sha256-generic sha256
stop
