# shellcheck shell=dash
# Single-steps programs, and unwinds at each instruction.

status=0
test_single_step /bin/stepped-* > /out/single_step.log 2>&1 || status=$?
echo $status > /out/single_step.status
