// Deadlocks on a mutex after a go. The runtime cannot tell, since a timer is pending.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"
)

func main() {
	var mutex sync.Mutex

	go time.Sleep(time.Hour)
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
	mutex.Lock()
	fmt.Println("locked")
	mutex.Lock()
}
