// busy MS: allocates, sorts and grows stacks on several goroutines for that long.
package main

import (
	"os"
	"sort"
	"strconv"
	"sync"
	"time"
)

//go:noinline
func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

// Too large to be inlined without a profile.
func scramble(seed uint32) uint32 {
	for i := 0; i < 12; i++ {
		seed ^= seed << 13
		seed ^= seed >> 17
		seed ^= seed << 5
		seed = seed*seed + seed>>3 + seed>>5 + seed>>7 + seed>>9 + seed>>11
		seed = seed*seed + seed>>2 + seed>>4 + seed>>6 + seed>>8 + seed>>10
		seed = seed*seed + seed>>12 + seed>>14 + seed>>16 + seed>>18 + seed>>20
	}
	return seed
}

//go:noinline
func shuffle(seed uint32) int {
	var words []string
	for i := 0; i < 2000; i++ {
		seed = scramble(seed + 1)
		words = append(words, strconv.Itoa(int(seed)))
	}
	sort.Strings(words)
	return len(words[0])
}

func main() {
	ms, _ := strconv.Atoi(os.Args[1])
	end := time.Now().Add(time.Duration(ms) * time.Millisecond)
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for seed := 1; time.Now().Before(end); {
				seed += shuffle(uint32(seed)) + fib(22)
			}
		}()
	}
	group.Wait()
}
