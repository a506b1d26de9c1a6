// stack_growth calls climb 500 times, on fresh stacks that have to grow.
package main

//go:noinline
func climb(height int) int {
	var ballast [256]int

	ballast[height] = height
	if height == 0 {
		return 0
	}
	return climb(height-1) + ballast[(height+1)%len(ballast)]
}

func main() {
	done := make(chan int)

	for i := 0; i < 50; i++ {
		go func() { done <- climb(9) }()
		<-done
	}
}
