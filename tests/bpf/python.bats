#!/usr/bin/env bats
# Python frames on each kernel and machine. A guest has none of the standard library; e2e/python.bats
# has the tests that need it.

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

# bats test_tags=gate-guest
@test "a script that has ended by the first drain has its names, in each thread and through C" {
	# Each page of a new string is a fault, but for those that malloc has touched already.
	record_faults -- /usr/bin/python3 -ISc 'import _thread
class Sorter:
	def key(self, pages):
		return b"x" * (pages * 4096)
def work(pages):
	return sorted([pages], key=Sorter().key)
def in_thread():
	work(300)
	done.release()
done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(in_thread, ())
done.acquire()
work(400)'
	fold
	between 295 "$(count '^python3;[^[]*;in_thread;work;[^[]+;Sorter.key(;|$)')" 330
	between 395 "$(count '^python3;_start;[^[]*;<module>;work;[^[]+;Sorter.key(;|$)')" 430
}
