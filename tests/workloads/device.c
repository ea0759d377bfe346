/*
 * device RESOURCE ROUNDS: maps the registers of an e1000 network card. In each round it raises a
 * bit, waits a little, and reads it back from a register that clears when it is read. It fails if
 * anyone else has read that first.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define INTERRUPT_CAUSE_READ (0xc0 / 4)
#define INTERRUPT_CAUSE_SET (0xc8 / 4)
#define LINK_CHANGED 4

static volatile long sink;

int main(int argc, char **argv)
{
	volatile uint32_t *card = argc != 3 ? MAP_FAILED
	                                    : mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED,
	                                           open(argv[1], O_RDWR), 0);
	long stolen = 0;

	if (card == MAP_FAILED)
		return 2;
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		card[INTERRUPT_CAUSE_SET] = LINK_CHANGED;
		for (int i = 0; i < 20; i++)
			sink++;
		stolen += !(card[INTERRUPT_CAUSE_READ] & LINK_CHANGED);
	}
	printf("stolen=%ld\n", stolen);
	return stolen > 0;
}
