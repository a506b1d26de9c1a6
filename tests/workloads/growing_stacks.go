// growing_stacks grows fresh stacks for 0.7 s, below viaLeft and viaRight in turn.
package main

import "time"

//go:noinline
func left(height int) int {
	var ballast [64]int

	ballast[height%64] = height
	if height == 0 {
		return 0
	}
	return left(height-1) + ballast[3]
}

//go:noinline
func right(height int) int {
	var ballast [96]int

	ballast[height%96] = height
	if height == 0 {
		return 0
	}
	return right(height-1) + ballast[3]
}

//go:noinline
func viaLeft(done chan int) { done <- left(100) }

//go:noinline
func viaRight(done chan int) { done <- right(100) }

func main() {
	done := make(chan int)

	for end := time.Now().Add(700 * time.Millisecond); time.Now().Before(end); {
		go viaLeft(done)
		go viaRight(done)
		<-done
		<-done
	}
}
