//! The arguments of an MTL file's `map_` statement. ufbx applies none of its options, and keeps only the last word of a
//! name that follows some.

use glam::Vec2;

use crate::load::source::decode_name;

pub struct MapStatement {
    pub file_name: String,
    pub scale: Vec2,
    pub offset: Vec2,
    pub is_clamped: bool,
}

impl MapStatement {
    /// That of a `texture` from an MTL file.
    pub fn of(texture: &ufbx::Texture) -> Option<Self> {
        let arguments = decode_name(&texture.element.props.find_prop("obj|args")?.value_blob);
        let mut map = Self { file_name: String::new(), scale: Vec2::ONE, offset: Vec2::ZERO, is_clamped: false };
        let mut rest = arguments.trim();
        // The option whose values are being read, and how many of them have been.
        let mut option = None;
        let mut place = 0;
        while let Some((word, after)) = rest.split_once(char::is_whitespace) {
            match (option, word.parse::<f32>()) {
                (_, Err(_)) if word.starts_with('-') => (option, place) = (Some(word), 0),
                (Some(option), Ok(value)) => {
                    match option {
                        "-s" if place < 2 && value.is_normal() => map.scale[place] = value,
                        "-o" if place < 2 && value.is_finite() => map.offset[place] = value,
                        _ => {}
                    }
                    place += 1;
                }
                (Some(option), _) if place == 0 && (option == "-imfchan" || ["on", "off"].contains(&word)) => {
                    map.is_clamped |= option == "-clamp" && word == "on";
                    place += 1;
                }
                _ => break,
            }
            rest = after.trim_start();
        }
        Some(Self { file_name: rest.into(), ..map })
    }
}
