// go_spinner: spins for ever, by turns in a function and in a method.
package main

import "os"

type burrow struct{ depth int }

//go:noinline
func (b *burrow) dig() {
	for i := 0; i < 5000000; i++ {
		b.depth += i
	}
}

//go:noinline
func gnaw(b *burrow) {
	for i := 0; i < 5000000; i++ {
		b.depth ^= i
	}
}

func main() {
	os.Stdout.WriteString("ready\n")
	for b := new(burrow); ; {
		b.dig()
		gnaw(b)
	}
}
