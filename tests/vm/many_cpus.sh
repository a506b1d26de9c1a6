# shellcheck shell=dash

begin flat ktop -a --idle --format=json -E 0 -d 1 -s cpu
for cpu in $(seq 0 63); do
	await shown flat "\"cpu\":$cpu}"
done
end flat
whole dwarf ktop --batch -g -d 0.1 --iterations 1
