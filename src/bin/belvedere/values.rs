//! Parsers for the values of flags.

use std::num::NonZeroU32;
use std::time::Duration;

use belvedere::renderer::{Background, Exposure, SunPosition};
use belvedere::scene::{Bounds, srgb_to_linear};
use belvedere::{Error, Size, ViewAngle};
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// A value, or `auto`. Under this name clap does not take the flag itself to be optional.
pub type Auto<T> = Option<T>;

/// Accepts the listed names.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |name: String| {
        choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&name)).expect("clap checked the name").1
    };
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(value)
}

pub fn bytes(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
    bytes.filter(|&bytes| bytes >= 1 << 20).ok_or("give an amount with its unit, such as 4GB or 512MiB")
}

/// Finite ones, between commas.
pub fn numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|word| word.trim().parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

pub fn region(text: &str) -> Result<Bounds, &'static str> {
    match numbers(text).as_deref() {
        Some(&[a, b, c, x, y, z]) => Ok(Bounds::of([[a, b, c].into(), [x, y, z].into()])),
        _ => Err("give two opposite corners as six numbers, such as -5,0,-5,5,3,5"),
    }
}

pub fn sun(text: &str) -> Result<SunPosition, &'static str> {
    match numbers(text).as_deref() {
        Some(&[azimuth, elevation]) => Ok(SunPosition { azimuth: azimuth as f32, elevation: elevation as f32 }),
        _ => Err("give an azimuth and an elevation in degrees, such as 135,30"),
    }
}

pub fn view(text: &str) -> Result<ViewAngle, &'static str> {
    match numbers(text).as_deref() {
        Some(&[azimuth, elevation]) => Ok(ViewAngle { azimuth, elevation }),
        _ => Err("give an azimuth and an elevation in degrees, such as 30,15"),
    }
}

/// A fraction, or a percentage.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    number.trim().parse().map(|number: f64| number / whole).map_err(|_| "give a share, such as 0.1 or 10%")
}

/// A size, or the side of a square.
pub fn size_or_side(text: &str) -> Result<Size, Error> {
    text.parse().map_or_else(|_| text.parse(), |side: u32| Size::try_from([side; 2]))
}

/// With or without the `f/` that photographers write.
pub fn aperture(text: &str) -> Result<f32, &'static str> {
    text.trim_start_matches(['f', 'F', '/']).parse().map_err(|_| "give an f-number, such as 2.8")
}

pub fn samples(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "give a whole number from 1, such as 64")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or(humantime::parse_duration(text).ok()).ok_or("give a time, such as 30s or 2m")
}

pub fn exposure(text: &str) -> Result<Exposure, &'static str> {
    match text.parse() {
        Ok(stops @ -30.0..=30.0) => Ok(Exposure::Fixed(stops)),
        _ if text == "auto" => Ok(Exposure::Auto),
        _ => Err("give auto, or a number of stops from -30 to 30"),
    }
}

pub fn background(text: &str) -> Result<Background, &'static str> {
    let digits = text.strip_prefix('#').unwrap_or(text);
    match (text, u32::from_str_radix(digits, 16)) {
        ("environment", _) => Ok(Background::Environment),
        ("transparent", _) => Ok(Background::Transparent),
        (_, Ok(color)) if digits.len() == 6 && !digits.starts_with('+') => {
            let [_, red, green, blue] = color.to_be_bytes();
            Ok(Background::Color([red, green, blue].map(|channel| srgb_to_linear(f32::from(channel) / 255.0)).into()))
        }
        _ => Err("give environment, transparent, or a colour such as '#1e2a38'"),
    }
}
