# shellcheck shell=dash
# Single-steps programs, and unwinds at each instruction.

status=0
test_oracle /bin/stepped-* > /out/oracle.log 2>&1 || status=$?
echo $status > /out/oracle.status
