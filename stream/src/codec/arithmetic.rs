//! An adaptive binary arithmetic coder.

/// The chance that the next bit in some context is set, out of 65,536, and how many bits that rests on.
#[derive(Clone, Copy)]
pub struct Odds(u16, u8);

impl Odds {
    pub const EVEN: Self = Self::new(0.5);

    pub const fn new(chance: f32) -> Self {
        Self((chance * 65535.0) as u16, 0)
    }

    /// The mean of the bits so far, and later of the last few hundred.
    fn learn(&mut self, bit: bool) {
        let chance = i32::from(self.0);
        let goal = if bit { 65535 } else { 0 };
        *self =
            Self((chance + (goal - chance) / (i32::from(self.1) + 3)).clamp(8, 65527) as u16, self.1.saturating_add(1));
    }
}

/// Writes or reads bits, so that one body of code can describe a format for both.
pub trait Coder {
    /// A writer takes `bit` and returns it. A reader ignores it, and returns what it reads.
    fn code(&mut self, odds: &mut Odds, bit: bool) -> bool;
}

/// The numbers that are still possible, from the first byte that is not yet settled.
struct Interval {
    low: u32,
    high: u32,
}

impl Interval {
    const WHOLE: Self = Self { low: 0, high: u32::MAX };

    /// The last number that stands for a set bit.
    fn split(&self, odds: Odds) -> u32 {
        self.low + ((u64::from(self.high - self.low) * u64::from(odds.0)) >> 16) as u32
    }

    /// Narrows to one side of `split`, and calls `settle` with each byte that both ends then share.
    fn narrow(&mut self, split: u32, bit: bool, mut settle: impl FnMut(u8)) {
        (self.low, self.high) = if bit { (self.low, split) } else { (split + 1, self.high) };
        while self.low >> 24 == self.high >> 24 {
            settle((self.low >> 24) as u8);
            self.low = self.low << 8;
            self.high = self.high << 8 | 0xff;
        }
    }
}

pub struct Writer(Interval, Vec<u8>);

impl Writer {
    pub fn new() -> Self {
        Self(Interval::WHOLE, Vec::new())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.1.extend(self.0.low.to_be_bytes());
        self.1
    }
}

impl Coder for Writer {
    #[inline]
    fn code(&mut self, odds: &mut Odds, bit: bool) -> bool {
        self.0.narrow(self.0.split(*odds), bit, |byte| self.1.push(byte));
        odds.learn(bit);
        bit
    }
}

/// Any bytes decode to something. Past their end it reads zeros.
pub struct Reader<'a> {
    interval: Interval,
    number: u32,
    bytes: std::slice::Iter<'a, u8>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut bytes = bytes.iter();
        let number = u32::from_be_bytes([(); 4].map(|()| bytes.next().copied().unwrap_or(0)));
        Self { interval: Interval::WHOLE, number, bytes }
    }
}

impl Coder for Reader<'_> {
    #[inline]
    fn code(&mut self, odds: &mut Odds, _: bool) -> bool {
        let split = self.interval.split(*odds);
        let bit = self.number <= split;
        self.interval.narrow(split, bit, |_| {
            self.number = self.number << 8 | u32::from(self.bytes.next().copied().unwrap_or(0))
        });
        odds.learn(bit);
        bit
    }
}
