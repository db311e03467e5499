//! An adaptive binary arithmetic coder.

/// The adaptive probability model of one context.
#[derive(Clone, Copy)]
pub struct BitModel {
    /// That the next bit is set, out of 65,536.
    probability: u16,
    /// How many bits that rests on.
    count: u8,
}

impl BitModel {
    pub const EVEN: Self = Self::new(0.5);
    /// Either bit keeps at least this probability, so that it can always be coded.
    const MIN_PROBABILITY: i32 = 8;

    pub const fn new(probability: f32) -> Self {
        Self { probability: (probability * 65535.0) as u16, count: 0 }
    }

    /// The probability is the mean of the bits so far, and later of the last few hundred.
    fn update(&mut self, bit: bool) {
        let old = i32::from(self.probability);
        let target = if bit { 65535 } else { 0 };
        let new = old + (target - old) / (i32::from(self.count) + 3);
        self.probability = new.clamp(Self::MIN_PROBABILITY, 65535 - Self::MIN_PROBABILITY) as u16;
        self.count = self.count.saturating_add(1);
    }
}

/// Writes or reads bits, so that one body of code can describe a format for both.
pub trait Coder {
    /// An encoder takes `bit` and returns it. A decoder ignores it, and returns what it reads.
    fn code(&mut self, model: &mut BitModel, bit: bool) -> bool;
}

/// The numbers that are still possible, from the first byte that is not yet settled.
struct Interval {
    low: u32,
    high: u32,
}

impl Interval {
    const WHOLE: Self = Self { low: 0, high: u32::MAX };

    /// The last number that stands for a set bit.
    fn split(&self, model: BitModel) -> u32 {
        self.low + ((u64::from(self.high - self.low) * u64::from(model.probability)) >> 16) as u32
    }

    /// Narrows to one side of `split`, and calls `emit` with each byte that both ends then share.
    fn narrow(&mut self, split: u32, bit: bool, mut emit: impl FnMut(u8)) {
        if bit {
            self.high = split;
        } else {
            self.low = split + 1;
        }
        while self.low >> 24 == self.high >> 24 {
            emit((self.low >> 24) as u8);
            self.low <<= 8;
            self.high = self.high << 8 | 0xff;
        }
    }
}

pub struct Encoder {
    interval: Interval,
    bytes: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        Self { interval: Interval::WHOLE, bytes: Vec::new() }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(self.interval.low.to_be_bytes());
        self.bytes
    }
}

impl Coder for Encoder {
    #[inline]
    fn code(&mut self, model: &mut BitModel, bit: bool) -> bool {
        self.interval.narrow(self.interval.split(*model), bit, |byte| self.bytes.push(byte));
        model.update(bit);
        bit
    }
}

/// Any bytes decode to something. Past their end it reads zeros.
pub struct Decoder<'a> {
    interval: Interval,
    number: u32,
    bytes: std::slice::Iter<'a, u8>,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut bytes = bytes.iter();
        let number = u32::from_be_bytes([(); 4].map(|()| bytes.next().copied().unwrap_or(0)));
        Self { interval: Interval::WHOLE, number, bytes }
    }
}

impl Coder for Decoder<'_> {
    #[inline]
    fn code(&mut self, model: &mut BitModel, _: bool) -> bool {
        let split = self.interval.split(*model);
        let bit = self.number <= split;
        self.interval.narrow(split, bit, |_| {
            self.number = self.number << 8 | u32::from(self.bytes.next().copied().unwrap_or(0))
        });
        model.update(bit);
        bit
    }
}
