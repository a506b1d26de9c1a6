# shellcheck shell=dash
# Stacks of known shape by each method, on a CPU that signs return addresses.

# stacks RUN METHOD COMMAND...
stacks() {
	name=$1 method=$2
	shift 2
	case $method in
	fp) set -- --call-graph=fp -- "$@" ;;
	*) set -- --call-graph=dwarf,8192 --unwinder="$method" -- "$@" ;;
	esac
	ktop -v -e cpu-clock:u -F 997 --format=folded -o "/out/$name.$method" "$@" \
		> /dev/null 2> "/out/$name.$method.log"
}

for method in cached libunwind fp; do
	for build in gcc signed clang bare; do
		for case in leaf signal vdso plt; do
			stacks "$build.$case" "$method" "leaves-$build" $case 100
		done
	done
	stacks go "$method" leaf_calls
done
