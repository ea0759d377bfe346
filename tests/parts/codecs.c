/* A little work for two libraries whose hot code is assembly without call frame information. */
#include <gmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#define SIDE 16

static void compress_picture(void)
{
	struct jpeg_compress_struct compressor;
	struct jpeg_error_mgr errors;
	JSAMPLE row[3 * SIDE], *rows[] = { row };
	unsigned char *packed = NULL;
	unsigned long size = 0;

	compressor.err = jpeg_std_error(&errors);
	jpeg_create_compress(&compressor);
	jpeg_mem_dest(&compressor, &packed, &size);
	compressor.image_width = compressor.image_height = SIDE;
	compressor.input_components = 3;
	compressor.in_color_space = JCS_RGB;
	jpeg_set_defaults(&compressor);
	jpeg_start_compress(&compressor, TRUE);
	for (int y = 0; y < SIDE; y++) {
		for (int x = 0; x < 3 * SIDE; x++)
			row[x] = (JSAMPLE)(x * y);
		jpeg_write_scanlines(&compressor, rows, 1);
	}
	jpeg_finish_compress(&compressor);
	jpeg_destroy_compress(&compressor);
	free(packed);
}

static void divide_numbers(void)
{
	mpz_t large, small;

	mpz_inits(large, small, NULL);
	mpz_ui_pow_ui(large, 3, 1000);
	mpz_ui_pow_ui(small, 7, 200);
	mpz_tdiv_q(large, large, small);
	mpz_gcd(large, large, small);
	mpz_clears(large, small, NULL);
}

int main(void)
{
	compress_picture();
	divide_numbers();
	return 0;
}
