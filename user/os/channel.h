/* Messages between processes, over a socket pair. Each is a struct, and may bring a descriptor. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

bool channel_open(int ends[2]);
/* Neither waits. fd is -1 for none. */
bool channel_send(int channel, const void *message, size_t size, int fd);
/* False unless a message of exactly that size was waiting. */
bool channel_receive(int channel, void *message, size_t size, int *fd);
/* False if the time is up or the other side has gone. A negative timeout is no limit. */
bool channel_wait(int channel, int timeout_ms);
/* Sends one byte, with a file that holds `content` unless that is NULL, and closes the socket. */
void channel_answer(int socket, const struct buffer *content);
