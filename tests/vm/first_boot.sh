# shellcheck shell=dash
cat /proc/kallsyms > /out/kallsyms
