// busy MS: hashes and sorts for that long.
use std::collections::HashMap;
use std::time::{Duration, Instant};

#[inline(never)]
fn tally_words(seed: u64) -> usize {
    let mut counts = HashMap::new();
    for i in 0..5000u64 {
        *counts.entry((seed.wrapping_mul(i) % 977).to_string()).or_insert(0) += 1;
    }
    let mut words: Vec<(String, u32)> = counts.into_iter().collect();
    words.sort();
    words.len()
}

#[inline(never)]
fn collatz(limit: u64) -> usize {
    let mut steps = 0;
    for mut n in 1..limit {
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
    }
    steps
}

fn main() {
    let ms = std::env::args().nth(1).unwrap().parse().unwrap();
    let (start, mut seed) = (Instant::now(), 1);
    while start.elapsed() < Duration::from_millis(ms) {
        seed += (tally_words(seed) + collatz(2000 + seed % 2)) as u64;
    }
    std::process::exit((seed == 42) as i32);
}
