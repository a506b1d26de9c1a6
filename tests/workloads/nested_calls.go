// nested_calls: spends its time under main.main > main.outer > main.inner.
package main

//go:noinline
func inner() (sum int) {
	for i := 0; i < 500000000; i++ {
		sum += i
	}
	return sum
}

//go:noinline
func outer() int {
	return inner() + 1
}

func main() {
	outer()
}
