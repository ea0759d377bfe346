// switches: takes page faults on each side of Go's switches between stacks.
package main

/*
#include <pthread.h>

void fromC(void);
void fromThread(void);

static __attribute__((noinline)) void touch_in_c(volatile char *pages, long size)
{
	for (long at = 0; at < size; at += 1 << 16)
		pages[at] = 1;
}

static __attribute__((noinline)) void call_back(char *pages, long size)
{
	fromC();
	touch_in_c(pages, size);
	__asm__ volatile("");
}

static void *c_thread(void *unused)
{
	fromThread();
	return unused;
}

static void run_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import (
	"runtime/debug"
	"syscall"
	"unsafe"
)

const faults, stride = 100, 1 << 16

func newPages() []byte {
	pages, err := syscall.Mmap(-1, 0, faults*stride, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	syscall.Madvise(pages, syscall.MADV_NOHUGEPAGE)
	return pages
}

//go:noinline
func touch(pages []byte) {
	for at := 0; at < len(pages); at += stride {
		pages[at] = 1
	}
}

// Its frames are so large that the runtime copies the stack to new pages several times.
//
//go:noinline
func grow(levels int) byte {
	var room [20000]byte
	room[levels] = 1
	if levels > 0 {
		room[0] = grow(levels - 1)
	}
	return room[levels/2]
}

// The goroutine's stack moves while C code is under way, so C's frame pointer goes stale.
//
//export fromC
func fromC() {
	grow(100)
	touch(newPages())
}

//export fromThread
func fromThread() {
	touch(newPages())
}

func main() {
	debug.SetGCPercent(-1)
	pages := newPages()
	C.call_back((*C.char)(unsafe.Pointer(&pages[0])), C.long(len(pages)))
	C.run_thread()
}
