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
