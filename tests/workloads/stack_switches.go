// stack_switches CASE: spends its time where Go leaves the goroutine's stack, or keeps no frame.
package main

// static void __attribute__((noinline)) c_inner(void) { for (volatile int i = 0; i < 1000000; i++); }
// void c_outer(void) { c_inner(); __asm__ volatile(""); }
import "C"

import (
	"os"
	"syscall"
	"time"
)

type node struct{ left, right *node }

var kept *node

//go:noinline
func tree(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

//go:noinline
func leaf(n int) int {
	for i := 0; i < 4; i++ {
		n += n * i
	}
	return n
}

//go:noinline
func small(n int) int { return leaf(n) + 1 }

func inCalls() {
	for i := 0; i < 1000000; i++ {
		small(i)
	}
}

func inClock() {
	for i := 0; i < 100000; i++ {
		time.Now()
	}
}

func inC() { C.c_outer() }

func inCollector() { kept = tree(17) }

func main() {
	work := map[string]func(){
		"calls": inCalls, "clock": inClock, "c": inC, "collector": inCollector,
	}[os.Args[1]]
	for used := (syscall.Rusage{}); used.Utime.Nano() < 300e6; syscall.Getrusage(0, &used) {
		work()
	}
}
