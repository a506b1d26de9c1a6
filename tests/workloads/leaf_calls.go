// leaf_calls: spends a second under main.main > main.outer > main.inner, which calls a short leaf.
package main

import "syscall"

//go:noinline
func leaf(n int) int {
	for i := 0; i < 20; i++ {
		n += n * i
	}
	return n
}

// Its frame is large, so Go builds it the long way.
//
//go:noinline
func inner(n int) int {
	var sums [100]int
	for i := range sums {
		sums[i] = leaf(i)
	}
	return sums[n%100]
}

//go:noinline
func outer() (sum int) {
	for i := 0; i < 1000; i++ {
		sum += inner(i)
	}
	return sum
}

func main() {
	for used := (syscall.Rusage{}); used.Utime.Nano() < 1e9; syscall.Getrusage(0, &used) {
		outer()
	}
}
