//! The dates that a column has shown. It repeats a few thousand, and a time zone or an unusual
//! spelling makes each slow to read.

const SLOT_BITS: u32 = 14;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memo(Vec<(Key, f64)>);

/// The whole of a text as long as a date is: its start, and its end with its length.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Key(u64, u64);

impl Key {
    #[inline(always)]
    pub fn of(text: &[u8]) -> Option<Key> {
        let start = u64::from_le_bytes(*text.first_chunk().filter(|_| text.len() <= 12)?);
        let end = u32::from_le_bytes(*text.last_chunk()?);
        Some(Key(start, u64::from(end) << 8 | text.len() as u64))
    }

    /// Fibonacci hashing.
    #[inline(always)]
    fn slot(self) -> usize {
        let mix = |word: u64| word.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mix(mix(self.0).rotate_left(32) ^ self.1) >> (64 - SLOT_BITS)) as usize
    }
}

impl Memo {
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<f64> {
        self.0.get(key.slot()).filter(|(known, _)| *known == key).map(|&(_, value)| value)
    }

    pub fn put(&mut self, key: Key, value: f64) {
        self.0.resize(1 << SLOT_BITS, Default::default());
        self.0[key.slot()] = (key, value);
    }
}
