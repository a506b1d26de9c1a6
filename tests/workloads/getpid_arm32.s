@ A 32-bit Arm program: getpid, whose number is arm64's for epoll_create1, and then exit.
	.globl _start
	.type _start, %function
_start:
	mov r7, #20
	svc #0
	mov r0, #0
	mov r7, #1
	svc #0
	.size _start, . - _start
