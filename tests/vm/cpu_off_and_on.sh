# shellcheck shell=dash

begin bounced ktop -v -C 1 -F 20 --format=json -E 0 -s comm,symbol
await shown bounced .
bounce
taskset -c 1 spinner > /dev/null &
await shown bounced '"comm":"spinner","symbol":"alpha"' 2
end bounced
