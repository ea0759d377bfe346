/*
 * A thread that waits for a FUSE server cannot be killed, and its process cannot end without it.
 * So work that may hang runs in a process of its own, which shares our memory and descriptors.
 */
#pragma once

/*
 * Returns when `work` has. The calling thread sleeps meanwhile, in a way that does not keep our
 * process from exiting; the other process then ends as soon as it can. `work` may do all that the
 * calling thread could, except start a thread.
 */
void run_abandonable(void (*work)(void *argument), void *argument);
