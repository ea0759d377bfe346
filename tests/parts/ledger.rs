// Functions whose legacy names differ only in their hashes, and two that differ only in their types.
use std::hint::black_box;

trait Weigh {
    fn weigh(&self) -> u64;
}

impl Weigh for u8 {
    #[inline(never)]
    fn weigh(&self) -> u64 {
        u64::from(*self) * 3
    }
}

impl Weigh for u32 {
    #[inline(never)]
    fn weigh(&self) -> u64 {
        u64::from(self.rotate_left(5)) % 11
    }
}

fn scramble(seed: u64) -> u64 {
    (seed ^ seed << 13).wrapping_mul(31) ^ seed >> 7
}

#[inline(never)]
fn settle<T: Weigh>(entries: &[T]) -> u64 {
    entries.iter().fold(1, |sum, entry| scramble(sum) + entry.weigh())
}

fn main() {
    let (small, large) = (black_box([7u8; 50]), black_box([9u32; 20]));

    black_box(settle(black_box(&small[..])) ^ settle(black_box(&large[..])));
}
