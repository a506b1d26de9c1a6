// Writes Go's own CPU, heap, block and mutex profiles into the folder that it is given.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"
)

var kept [][]byte
var sink uint64

func mix(x uint64) uint64 { return x*x%1000003 + x/7 }

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano()
}

//go:noinline
func burn(context.Context) {
	for end := cpuTime() + 250e6; cpuTime() < end; {
		for i := 0; i < 1e6; i++ {
			sink = mix(sink + 1)
		}
	}
}

//go:noinline
func hoard() {
	for i := 0; i < 100; i++ {
		kept = append(kept, make([]byte, 4096))
	}
}

//go:noinline
func contend() {
	var lock sync.Mutex
	for i := 0; i < 5; i++ {
		lock.Lock()
		go func() { time.Sleep(5 * time.Millisecond); lock.Unlock() }()
	}
}

func create(name string) *os.File {
	file, err := os.Create(os.Args[1] + "/" + name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	hoard()
	contend()
	runtime.GC()
	runtime.MemProfileRate = 0
	for _, name := range []string{"heap", "block", "mutex"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), pprof.Labels("tenant", "acme"), burn)
	pprof.StopCPUProfile()
}
